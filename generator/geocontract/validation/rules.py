"""A spec's rules as checks, and the checker that adds what checks find to a verdict."""

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any, cast

from geocontract.contract import wording
from geocontract.contract.notes import Note
from geocontract.contract.parameters import Parameter, Rule
from geocontract.errors import RejectionCode
from geocontract.validation import expectations, mismatches
from geocontract.validation.checker import Catalogue, Check, Checker, Forbid, OneOf, Require, passes
from geocontract.validation.verdict import Verdict


class Judge(Checker):
    """Checks a value that may break its schema too, and so trusts nothing that is rejected."""

    def __init__(self, catalogue: Catalogue, sent: dict[str, Any], verdict: Verdict) -> None:
        Checker.__init__(self, catalogue, sent)
        self.verdict, self._root, self.has_doubts = verdict, "", not verdict.is_clear

    def run_at(self, path: str, sent: dict[str, Any], checks: Iterable[Check]) -> None:
        """Check a part of the value as if it were all."""
        whole = self._root, self.sent, self.problems
        self._root, self.sent, self.problems = path, sent, {}
        self.run(checks)
        self._root, self.sent, self.problems = whole

    def field(self, key: str) -> str:
        return reduce(mismatches.path_to, self.at(key), self._root)

    def is_rejected(self, key: str) -> bool:
        return self.verdict.full or self.verdict.rejects(self.field(key))

    def reject(self, key: str, code: str, message: str) -> None:
        if self.at(key) not in self.problems:
            super().reject(key, code, message)
            # The schema's own message lists the fields of every layer, which would mislead.
            record = self.verdict.reword if code == "not_in_enum" else self.verdict.reject
            record(self.field(key), cast(RejectionCode, code), message)

    def listing(self, values: Iterable[object]) -> str:
        return wording.choices(values)


def checks(parent: Parameter) -> Iterator[Check]:
    for rule in parent.rules:
        when = _tests(rule)
        defaults = {key: parent.defaults[key] for key in when if key in parent.defaults}
        given: dict[str, Any] = {"when": when, "defaults": defaults}
        for name in rule.require:
            yield Require(name, **given, message=_message("This is required", rule))
        for name in rule.forbid:
            yield Forbid(name, **given, message=_message("This must be left out", rule))
        for how, names in (("exactly", rule.exactly_one_of), ("at most", rule.at_most_one_of)):
            if names:
                message = _message(f"Give {how} one of {wording.listing(names, 'and')}", rule)
                others, or_none = list(names[1:]), how == "at most"
                yield OneOf(names[0], **given, others=others, or_none=or_none, message=message)


def applies(rule: Rule, values: dict[str, Any]) -> bool:
    return all(passes(values.get(key), test) for key, test in _tests(rule).items())


def check_inner(parent: Parameter, sent: dict[str, Any], path: str, verdict: Verdict) -> None:
    """The rules of one object. `verdict` already has what is wrong with its members."""
    Judge(Catalogue(), sent, verdict).run_at(path, sent, checks(parent))


def add_notes(parent: Parameter, valid: dict[str, Any], verdict: Verdict) -> None:
    for rule in parent.rules:
        if rule.note and applies(rule, valid):
            note = Note(code="rule", message=rule.note)
            verdict.notes += [] if note in verdict.notes else [note]


def _tests(rule: Rule) -> dict[str, Any]:
    return {each.parameter: each.comparisons or list(each.values) for each in rule.when}


def _message(demand: str, rule: Rule) -> str:
    condition = f" when {expectations.when(rule)}" if rule.when else ""
    return f"{demand}{condition}. {wording.sentence(rule.hint or '')}".strip()
