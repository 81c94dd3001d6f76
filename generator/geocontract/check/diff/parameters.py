"""Compares what two parameters accept, and what it means to leave them out."""

import math
from dataclasses import replace
from typing import Any

from geocontract.check.diff import change, combinations
from geocontract.check.diff.change import Changes, Location
from geocontract.check.rules import quote, severity
from geocontract.contract.parameters import Parameter
from geocontract.spec.diagnostics import Diagnostic
from geocontract.validation.mismatches import fits, has_type

# Each bound, with its value when there is none, and the direction in which it tightens.
_BOUNDS = {
    "min": (-math.inf, 1),
    "max": (math.inf, -1),
    "min_length": (0, 1),
    "max_length": (math.inf, -1),
    "min_items": (0, 1),
    "max_items": (math.inf, -1),
    "max_vertices": (math.inf, -1),
}


def members(old: Parameter, new: Parameter, where: Location) -> Changes:
    for name, before in old.members.items():
        inner = where.inside(name, "parameters")
        if name in new.members:
            yield from _presence(before, new.members[name], inner)
            yield from compare(before, new.members[name], inner)
        else:
            yield inner.change("parameter-removed", "the parameter was removed")
    for name, after in new.members.items():
        inner = where.inside(name, "parameters")
        if name not in old.members and after.required:
            yield inner.change("parameter-required", "a required parameter was added")
        elif name not in old.members:
            yield inner.change("parameter-added", "an optional parameter was added")
    yield from where.order("parameters", old.members, new.members)
    tightened = list(combinations.tightened(old, new, where))
    yield from tightened
    if old.rules != new.rules and not tightened:
        message = "the rules changed, and allow every call that they did"
        yield where.inside("rules").change("rule-changed", message)


def compare(old: Parameter, new: Parameter, where: Location) -> Changes:
    yield from where.words("description", old.description, new.description)
    yield from where.words("example", old.example, new.example)
    if old.nullable and not new.nullable:
        yield where.change("value-removed", "it no longer takes null")
    elif new.nullable and not old.nullable:
        yield where.change("value-added", "it now also takes null")
    yield from (_options if old.any_of or new.any_of else _form)(old, new, where)


def _options(old: Parameter, new: Parameter, where: Location) -> Changes:
    """Each old option is compared with the new one that is most like it."""
    # What a lone declaration says about itself was compared as that of the whole.
    olds, news = (
        [replace(o, nullable=False) if o is not p else _bare(o) for o in p.options]
        for p in (old, new)
    )
    matched: list[int] = []
    for before in olds:
        changes = {
            index: list(compare(before, after, where.option(index) if new.any_of else where))
            for index, after in enumerate(news)
            if _type_fits(before, after)
        }
        if changes:
            matched.append(min(changes, key=lambda index: _distance(changes[index])))
            yield from changes[matched[-1]]
        else:
            yield where.change("type-changed", f"it no longer takes {_kind(before)}")
    for index, after in enumerate(news):
        if index not in matched:
            yield where.change("constraint-relaxed", f"it now also takes {_kind(after)}")
    yield from where.order("options", sorted(matched), matched)


def _bare(parameter: Parameter) -> Parameter:
    return replace(parameter, description="", example=None, nullable=False)


def _distance(changes: list[Diagnostic]) -> tuple[int, int]:
    return sum(severity(each) == "breaking" for each in changes), len(changes)


def _kind(parameter: Parameter) -> str:
    return f"a value of type {quote(parameter.role or parameter.type)}"


def _form(old: Parameter, new: Parameter, where: Location) -> Changes:
    rule = "unit-changed" if old.unit and new.unit else "wording-changed"
    yield from where.value(rule, "the unit", old.unit, new.unit)
    rule = "constraint-relaxed" if _type_fits(old, new) else "type-changed"
    yield from where.value(rule, "the type", old.type, new.type)
    if old.type != new.type and (rule == "type-changed" or new.type == "any"):
        return
    if old.values or new.values:
        yield from _values(old, new, where)
        return
    yield from _constraints(old, new, where)
    yield from _offered("geometries", old.geometries, new.geometries, where)
    yield from _offered("frames", old.frames, new.frames, where)
    if old.items and new.items:
        yield from compare(old.items, new.items, Location(f"{where.path}[]", (*where.at, "items")))
    yield from members(old, new, where)


def _type_fits(old: Parameter, new: Parameter) -> bool:
    if new.type in (old.type, "any") or (old.type, new.type) == ("integer", "number"):
        return True
    return bool(old.values) and all(has_type(new, value) for value in old.enum)


def _presence(old: Parameter, new: Parameter, where: Location) -> Changes:
    if new.required and not old.required:
        yield where.change("parameter-required", "it can no longer be left out")
    elif old.required and not new.required:
        yield where.change("parameter-optional", "it can now be left out")
    elif old.default != new.default:
        yield from where.value("default-changed", "the default", old.default, new.default)
    elif _gist(old.omitted) != _gist(new.omitted):
        what = "what leaving it out means"
        yield from where.value("default-changed", what, old.omitted, new.omitted)
    else:
        yield from where.words("wording of `omitted`", old.omitted, new.omitted)


def _gist(text: str | None) -> list[str]:
    return [word.casefold() for word in change.gist(text)]


def _values(old: Parameter, new: Parameter, where: Location) -> Changes:
    if not old.values:
        rule = "wording-changed" if _lists_all(old, new) else "constraint-tightened"
        yield where.change(rule, f"it now takes only {change.listed(new.enum)}")
    elif not new.values:
        if lost := [value for value in old.enum if not fits(new, value)]:
            yield where.change("value-removed", f"it no longer takes {change.listed(lost)}")
        yield where.change("constraint-relaxed", "it is no longer held to a list of values")
    else:
        yield from _offered("values", old.enum, new.enum, where)
        yield from _meanings(old, new, where)


def _meanings(old: Parameter, new: Parameter, where: Location) -> Changes:
    """To explain a value, or to stop, is wording, unless its meaning was another value's."""
    meanings = {choice.value: choice.meaning for choice in new.values}
    taken = {tuple(_gist(choice.meaning)) for choice in old.values}
    for choice in old.values:
        what = f"meaning of {quote(choice.value)}"
        was, now = choice.meaning, meanings.get(choice.value, choice.meaning)
        if now and _gist(was) != _gist(now) and (was or tuple(_gist(now)) in taken):
            yield from where.value("meaning-changed", f"the {what}", was or None, now)
        else:
            yield from where.words(what, was, now)


def _lists_all(old: Parameter, new: Parameter) -> bool:
    """Whether a range of integers was merely written out."""
    if old.type != "integer" or old.min is None or old.max is None:
        return False
    return sum(fits(old, value) for value in new.enum) == old.max - old.min + 1


def _offered(what: str, old: Any, new: Any, where: Location) -> Changes:
    before, after = set(old), set(new)
    noun = {"frames": "epsg ", "geometries": "a geometry of type "}.get(what, "")
    if lost := [value for value in old if value not in after]:
        yield where.change("value-removed", f"it no longer takes {noun}{change.listed(lost)}")
    if gained := [value for value in new if value not in before]:
        yield where.change("value-added", f"it now also takes {noun}{change.listed(gained)}")
    yield from where.order(what, old, new)


def _constraints(old: Parameter, new: Parameter, where: Location) -> Changes:
    for key in (*_BOUNDS, "many", "open", "pattern", "format", "role", "layer"):
        before, after = getattr(old, key), getattr(new, key)
        was_open, is_open = (getattr(each, f"excludes_{key}", False) for each in (old, new))
        if key in _BOUNDS:
            unset, direction = _BOUNDS[key]
            was, now = (direction * (unset if n is None else n) for n in (before, after))
            tighter = (now, is_open) > (was, was_open)
        else:
            # Whether one pattern admits all that another does is not worked out.
            tighter = after not in (None, True)
        rule = "constraint-tightened" if tighter else "constraint-relaxed"
        shown = (f"{n}, excluded" if o else n for n, o in ((before, was_open), (after, is_open)))
        yield from where.value(rule, "`type`" if key == "role" else f"`{key}`", *shown)
