"""Collects the errors of one spec, and keeps quiet about those that only follow from another."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from geocontract.contract import wording
from geocontract.spec.diagnostics import Diagnostic, KeyPath, RuleId, SpecError
from geocontract.spec.document import Document


class Findings:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.diagnostics = list(document.diagnostics)
        self._dropped: set[KeyPath] = set()
        self._incomplete: set[KeyPath] = set()
        self._damaged: set[KeyPath] = set()
        self._ignored: tuple[str, ...] = ()

    def report(self, path: KeyPath, rule: RuleId, message: str, *, usable: bool = False) -> None:
        """Record an error. Unless the node is still `usable`, later stages leave it alone."""
        if rule in self._ignored:
            return
        self.diagnostics.append(Diagnostic(path, rule, message).located(self.document))
        if not usable:
            self._damage(path)

    def drop(self, path: KeyPath) -> None:
        """Remember that an invalid node was taken out so that the rest could be checked."""
        self._dropped.add(path)
        self._incomplete.add(path[:-1])
        self._damage(path)

    def _damage(self, path: KeyPath) -> None:
        self._damaged.update(path[:n] for n in range(len(path) + 1))

    def incomplete(self, path: KeyPath) -> bool:
        """Whether this mapping lost a key, so that what it seems to lack may have been written."""
        return path in self._incomplete

    def damaged(self, path: KeyPath) -> bool:
        """Whether there is an error at this node or under it."""
        return path in self._damaged

    def lost(self, name: str, section: KeyPath) -> bool:
        """Whether `section` may have declared `name` in a node that was taken out."""
        return (*section, name) in self._dropped or section in self._dropped

    def known(
        self, name: str, names: Iterable[str], section: KeyPath, at: KeyPath, what: str
    ) -> bool:
        """Whether `name` is among the `names` that `section` declares. Reports it if not."""
        if name in names:
            return True
        if self.lost(name, section):
            self.drop(at)
        else:
            fix = wording.suggestion(name, names)
            self.report(at, "unknown-name", f"there is no {what} `{wording.echo(name)}`; {fix}")
        return False

    @contextmanager
    def ignoring(self, rules: Iterable[str]) -> Iterator[None]:
        self._ignored = tuple(rules)
        try:
            yield
        finally:
            self._ignored = ()

    def raise_if_any(self) -> None:
        if self.diagnostics:
            raise SpecError(self.diagnostics)
