"""Rules that tie one parameter of a call to another."""

from typing import Any

from geocontract.contract import wording
from geocontract.contract.parameters import Rule
from geocontract.contract.surface import Tool
from geocontract.validation import expectations
from geocontract.validation.verdict import Verdict


def applies(rule: Rule, values: dict[str, Any]) -> bool:
    for trigger in rule.when:  # noqa: SIM110  Every call passes here, and `all` is slower.
        if not trigger.holds(values.get(trigger.parameter)):
            return False
    return True


def check(tool: Tool, sent: dict[str, Any], trusted: dict[str, Any], verdict: Verdict) -> None:
    """`when` reads the trusted values, defaults included; the rest asks only what was sent."""
    for rule in tool.rules:
        if not applies(rule, trusted):
            continue
        for name in rule.require:
            if name not in sent:
                verdict.reject(name, "rule", _message("This is required", rule))
        for name in rule.forbid:
            if name in sent:
                verdict.reject(name, "rule", _message("This must be left out", rule))
        if (names := rule.exactly_one_of) and len(sent.keys() & names) != 1:
            verdict.reject(names[0], "rule", _message(_one_of("exactly", names), rule))
        if (names := rule.at_most_one_of) and len(sent.keys() & names) > 1:
            verdict.reject(names[0], "rule", _message(_one_of("at most", names), rule))
        if rule.note:
            verdict.note("rule", rule.note)


def _one_of(how: str, names: tuple[str, ...]) -> str:
    return f"Give {how} one of {wording.listing(names, 'and')}"


def _message(demand: str, rule: Rule) -> str:
    condition = f" when {expectations.when(rule)}" if rule.when else ""
    return f"{demand}{condition}. {wording.sentence(rule.hint or '')}".strip()
