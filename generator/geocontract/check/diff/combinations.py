"""Looks for a call that the old rules of a tool or object allowed and its new ones reject.

Rules see only whether a parameter was sent and on which side of a few values it lies, so one
value from each side stands for all the others.
"""

import math
from dataclasses import replace
from itertools import pairwise, product
from typing import Any

from geocontract.check.diff.change import Changes, Location
from geocontract.check.rules import quote
from geocontract.contract import wording
from geocontract.contract.parameters import Parameter, Rule
from geocontract.validation import rules
from geocontract.validation.mismatches import fits
from geocontract.validation.verdict import Verdict

_MOST_CALLS = 20_000
_ABSENT = object()
_OTHER = object()
"""A value that no rule singles out."""


def tightened(old: Parameter, new: Parameter, where: Location) -> Changes:
    for rule in new.rules:
        tested = [trigger.parameter for trigger in rule.when]
        same_defaults = all(old.defaults.get(name) == new.defaults.get(name) for name in tested)
        if (same_defaults and rule in old.rules) or not _can_reject(rule) or _retyped(rule, old):
            continue
        if example := _newly_rejected(rule, old, new):
            yield where.inside("rules").change("rule-tightened", example)


def _newly_rejected(rule: Rule, old: Parameter, new: Parameter) -> str | None:
    def options(names: list[str]) -> list[list[Any]]:
        return [_options(old.members.get(name), [rule, *old.rules]) for name in names]

    def is_small(names: list[str]) -> bool:
        return math.prod(map(len, options(names))) <= _MOST_CALLS

    names, held = _names(rule), []
    if not is_small(names):
        return "a rule changed that has too many cases to try, so it may reject a valid call"
    # Leaving an old rule out can only find too many calls, never too few.
    for other in sorted(old.rules, key=lambda other: len(set(_names(other)) - set(names))):
        wider = list(dict.fromkeys([*names, *_names(other)]))
        if _can_reject(other) and set(names) & set(_names(other)) and is_small(wider):
            names = wider
            held.append(other)
    before, after = replace(old, rules=tuple(held)), replace(new, rules=(rule,))
    for values in product(*options(names)):
        call = {name: v for name, v in zip(names, values, strict=True) if v is not _ABSENT}
        if _passes(before, call) and not _passes(after, call):
            return f"a call {_in_words(call, rule)} is now rejected"
    return None


def _names(rule: Rule) -> list[str]:
    tested = [trigger.parameter for trigger in rule.when]
    named = [*tested, *rule.require, *rule.forbid, *rule.exactly_one_of, *rule.at_most_one_of]
    return list(dict.fromkeys(named))


def _can_reject(rule: Rule) -> bool:
    return bool(rule.require or rule.forbid or rule.exactly_one_of or rule.at_most_one_of)


def _retyped(rule: Rule, old: Parameter) -> bool:
    """The old values cannot be compared, and the change of type is reported already."""
    compared = [old.members.get(t.parameter) for t in rule.when if t.comparisons]
    return any(p is not None and p.type not in ("integer", "number") for p in compared)


def _options(parameter: Parameter | None, among: list[Rule]) -> list[Any]:
    if parameter is None:
        return [_ABSENT]
    triggers = [t for rule in among for t in rule.when if t.parameter == parameter.name]
    marks = [mark for t in triggers for mark in (*t.values, *t.comparisons.values())]
    if not triggers:
        sent = [_OTHER]
    else:
        samples = [v for option in parameter.options for v in _samples(option, marks)]
        samples += [None] if parameter.nullable else []
        kinds = {tuple(t.holds(v) for t in triggers): v for v in reversed(samples)}
        sent = list(kinds.values())
    return sent if parameter.required else [_ABSENT, *sent]


def _samples(parameter: Parameter, marks: list[Any]) -> list[Any]:
    if parameter.values:
        return parameter.enum
    if parameter.type == "boolean":
        return [True, False]
    if parameter.type not in ("integer", "number"):
        return [*(mark for mark in marks if fits(parameter, mark)), _OTHER]
    points = sorted(
        {n for n in (*marks, parameter.min, parameter.max) if isinstance(n, int | float)}
    )
    whole = [math.floor(point) + step for point in points for step in (-1, 1)]
    middles = [low / 2 + high / 2 for low, high in pairwise(points)]
    return [n for n in (*points, *whole, *middles, 0) if fits(parameter, n)]


def _passes(parent: Parameter, call: dict[str, Any]) -> bool:
    verdict = Verdict()
    rules.check_inner(parent, call, "", verdict)
    return not verdict.errors


def _in_words(call: dict[str, Any], rule: Rule) -> str:
    names = _names(rule)
    given = [
        quote(name) if call[name] is _OTHER else quote(f"{name}={wording.literal(call[name])}")
        for name in names
        if name in call
    ]
    lacking = [quote(name) for name in names if name not in call]
    parts = [f"with {wording.listing(given, 'and')}"] if given else []
    return " and ".join([*parts, *([f"without {wording.listing(lacking)}"] if lacking else [])])
