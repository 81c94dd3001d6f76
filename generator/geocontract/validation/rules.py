"""Rules that tie one parameter of a call to another."""

from typing import Any

from geocontract.contract import wording
from geocontract.contract.notes import Note
from geocontract.contract.parameters import Parameter, Rule
from geocontract.validation import expectations, mismatches
from geocontract.validation.verdict import Verdict


def applies(rule: Rule, values: dict[str, Any]) -> bool:
    for trigger in rule.when:  # noqa: SIM110  Every call passes here, and `all` is slower.
        if not trigger.holds(values.get(trigger.parameter)):
            return False
    return True


def check(
    parent: Parameter, sent: dict[str, Any], valid: dict[str, Any], verdict: Verdict, at: str = ""
) -> None:
    """`when` reads the valid values, defaults included; the rest asks only what was sent.

    `at` is what comes before a member's name in its path.
    """
    for rule in parent.rules:
        if not applies(rule, valid):
            continue
        for name in rule.require:
            if name not in sent:
                verdict.reject(at + name, "rule", _message("This is required", rule))
        for name in rule.forbid:
            if name in sent:
                verdict.reject(at + name, "rule", _message("This must be left out", rule))
        if (names := rule.exactly_one_of) and len(sent.keys() & names) != 1:
            verdict.reject(at + names[0], "rule", _message(_one_of("exactly", names), rule))
        if (names := rule.at_most_one_of) and len(sent.keys() & names) > 1:
            verdict.reject(at + names[0], "rule", _message(_one_of("at most", names), rule))
        if rule.note and Note(code="rule", message=rule.note) not in verdict.notes:
            verdict.note("rule", rule.note)


def check_inner(parent: Parameter, sent: dict[str, Any], path: str, verdict: Verdict) -> None:
    """The rules of an object inside a call or a result, whose members may be wrong."""
    members = parent.members
    given = parent.defaults | {key: item for key, item in sent.items() if key in members}
    valid = {key: item for key, item in given.items() if mismatches.fits(members[key], item)}
    check(parent, sent, valid, verdict, f"{path}.")


def _one_of(how: str, names: tuple[str, ...]) -> str:
    return f"Give {how} one of {wording.listing(names, 'and')}"


def _message(demand: str, rule: Rule) -> str:
    condition = f" when {expectations.when(rule)}" if rule.when else ""
    return f"{demand}{condition}. {wording.sentence(rule.hint or '')}".strip()
