"""A place in a spec, and the comparisons that every part of a surface needs."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from geocontract.check.rules import quote
from geocontract.contract import wording
from geocontract.spec.diagnostics import Diagnostic, KeyPath

Changes = Iterator[Diagnostic]
_SHOWN = 8


@dataclass(frozen=True)
class Location:
    path: str
    """For people, such as `tools.find_features.where[].op`."""
    at: KeyPath

    def inside(self, name: str, *under: str) -> "Location":
        """`under` are keys of the spec that the path leaves out."""
        return Location(f"{self.path}.{name}".lstrip("."), (*self.at, *under, name))

    def option(self, index: int) -> "Location":
        return Location(f"{self.path}|{index}", (*self.at, "one_of", index))

    def change(self, rule: str, message: str) -> Diagnostic:
        return Diagnostic(self.at, rule, message, subject=self.path)

    def value(self, rule: str, what: str, old: object, new: object) -> Changes:
        if old != new:
            before, after = ("none" if each is None else quote(each) for each in (old, new))
            yield self.change(rule, f"{what} went from {before} to {after}")

    def words(self, what: str, old: object, new: object) -> Changes:
        """Text that is only wrapped anew reads the same."""
        if isinstance(old, str) and isinstance(new, str):
            old, new = old.split(), new.split()
        if old != new:
            yield self.change("wording-changed", f"the {what} changed")

    def order(self, what: str, old: Collection[Any], new: Collection[Any]) -> Changes:
        both = set(old) & set(new)
        if [item for item in old if item in both] != [item for item in new if item in both]:
            yield self.change("order-changed", f"the {what} are in another order")

    def names(self, what: str, old: Collection[str], new: Collection[str]) -> Changes:
        for name in (name for name in old if name not in new):
            yield self.inside(name).change(f"{what}-removed", f"the {what} was removed")
        for name in (name for name in new if name not in old):
            yield self.inside(name).change(f"{what}-added", f"the {what} was added")

    def entries(
        self,
        what: str,
        old: Mapping[str, Any],
        new: Mapping[str, Any],
        compare: Callable[[Any, Any, "Location"], Changes],
    ) -> Changes:
        """The tools, layers or the like that went, came, moved or changed."""
        where = self.inside(f"{what}s")
        yield from where.names(what, old, new)
        yield from where.order(f"{what}s", old, new)
        for name in (name for name in old if name in new):
            yield from compare(old[name], new[name], where.inside(name))


def gist(text: str | None) -> list[str]:
    """The words, numbers and signs of a text, without the punctuation between them."""
    return re.findall(r"""(?<!\w)-?\.?\d+(?:[.,]\d+)*|\w+|!=|[^\s.,;:!?'"()-]""", text or "")


def listed(values: Iterable[object]) -> str:
    quoted = list(map(quote, values))
    if len(quoted) > _SHOWN + 1:
        quoted[_SHOWN:] = [f"{len(quoted) - _SHOWN} more"]
    return wording.listing(quoted, "and")
