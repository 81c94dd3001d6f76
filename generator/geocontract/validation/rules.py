"""Rules that tie one parameter of a call to another."""

from typing import Any

from geocontract import wording
from geocontract.surface import Rule, Tool
from geocontract.validation import accepted
from geocontract.validation.verdict import Verdict


def applies(rule: Rule, values: dict[str, Any]) -> bool:
    return all(trigger.holds(values.get(trigger.parameter)) for trigger in rule.when)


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
        for how, names, fewest in (
            ("exactly", rule.exactly_one_of, 1),
            ("at most", rule.at_most_one_of, 0),
        ):
            if names and not fewest <= sum(name in sent for name in names) <= 1:
                demand = f"Give {how} one of {wording.listing(names, 'and')}"
                verdict.reject(names[0], "rule", _message(demand, rule))
        if rule.note:
            verdict.note("rule", rule.note)


def _message(demand: str, rule: Rule) -> str:
    condition = f" when {accepted.when(rule)}" if rule.when else ""
    return f"{demand}{condition}. {wording.sentence(rule.hint or '')}".strip()
