"""Every way in which a spec and its live data disagree, and what is amiss in the data itself."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from geocontract.backends import checks
from geocontract.backends.checks import SYNC, Facts, Problem, Rows
from geocontract.backends.inventory import Inventory, LayerData, Unusable
from geocontract.catalog import coverage, roles, shapes, yaml_literals
from geocontract.contract import wording
from geocontract.contract.layers import Field, Layer
from geocontract.contract.surface import Surface
from geocontract.geo.crs import Floats
from geocontract.spec.diagnostics import Diagnostic

_MOST_NEW_VALUES = 50
_SHOWN = 6
_TYPES = {"integer": int, "number": float, "boolean": bool, "string": str}


@dataclass(frozen=True)
class Mismatch(Diagnostic):
    """A diagnostic, with what `sync` needs to know about it."""

    fact: Any = None
    """What `path` should be, where the data leaves no doubt. For `values`, the new ones."""
    breaks_calls: bool = True


@dataclass
class Audit:
    findings: list[Mismatch] = field(default_factory=list)
    boxes: dict[str, Floats] = field(default_factory=dict)
    """Of each layer that could be read."""
    identities: set[tuple[str, ...]] = field(default_factory=set)
    unexposed: dict[str, list[str]] = field(default_factory=dict)
    """By layer, the columns that the spec does not name."""


def audit(surface: Surface, inventory: Inventory, progress: shapes.Progress) -> Audit:
    result = Audit()
    for number, layer in enumerate(surface.layers.values(), start=1):
        progress(f"Reading {layer.name} ({number} of {len(surface.layers)})")
        path = ("layers", layer.name)
        try:
            for each in _problems(layer, inventory.open(layer), result, progress):
                found = Mismatch((*path, *each.key), each.rule, str(each), subject=layer.name)
                result.findings.append(
                    replace(found, fact=each.fact, breaks_calls=each.breaks_calls)
                )
        except Unusable as error:
            found = Mismatch((*path, inventory.key), "unreadable", str(error), subject=layer.name)
            result.findings.append(found)
    return result


def unlisted_layers(surface: Surface, result: Audit, inventory: Inventory) -> Iterator[str]:
    joins = [join for layer in surface.layers.values() for join in layer.joins.values()]
    listed = set(result.identities)
    for join in joins:
        with suppress(Unusable):
            listed.add(inventory.identity(join))
    for place in inventory.places():
        with suppress(Unusable):  # Not a layer that could be added.
            if not place.obstacle and inventory.identity(place.probe()) not in listed:
                yield place.title


def _problems(
    layer: Layer, data: LayerData, result: Audit, progress: shapes.Progress
) -> Iterator[Problem]:
    result.identities.add(data.identity)
    named = {data.stored.key, *(c for _, _, c, join in checks.named_columns(layer) if not join)}
    result.unexposed[layer.name] = [c for c in data.attributes if c not in named]
    found = shapes.Shapes(Facts(rows=data.count()))
    if layer.has_own_geometry:
        found = shapes.scan(data, layer, progress, layer.extent)
        result.boxes[layer.name] = found.boxes
    yield from _count_ids(layer, data, found.facts)
    judged = list(checks.judge(layer, data.stored, found.facts))
    yield from judged
    yield from data.problems()
    if not any(p.rule == "impossible-position" and p.breaks_calls for p in judged):
        yield from _extent(found)
    if any(p.key[0] == "joins" and p.rule == "missing-column" for p in judged):
        return
    retyped = {p.key[1]: p.fact for p in judged if p.key[0] == "fields"}
    for name, declared in layer.fields.items():
        if declared.column and (kind := retyped.get(name, declared.type)):
            yield from _contents(replace(declared, type=kind), data)


def _count_ids(layer: Layer, data: LayerData, facts: Facts) -> Iterator[Problem]:
    if not (column := data.stored.column(layer.id)) or not column.type:
        return
    tally = data.tally(Field(name="id", column=layer.id, type="string"), _SHOWN)
    repeated = [value for value, count in tally.commonest.items() if count > 1]
    facts.null_ids = Rows(facts.rows - tally.present)
    facts.repeated_ids = Rows(tally.present - tally.distinct, values=repeated)
    if tally.present and not tally.shortest:
        text = "an id is empty text, and no ref can name its row"
        yield Problem(("id",), "null-ids", text, checks.OTHER_ID, breaks_calls=False)


def _extent(found: shapes.Shapes) -> Iterator[Problem]:
    if found.outside:
        extent = coverage.extent(found.boxes)
        text = f"the extent leaves out {checks.rows(found.outside)}"
        text += f", as the data spans {yaml_literals.inline(extent)}"
        yield Problem(("extent",), "stale-extent", text, SYNC, fact=extent, breaks_calls=False)
    if found.strays:
        yield stray_rows(found.strays)


def stray_rows(strays: Rows) -> Problem:
    text = "a stray position lies far from the rest, and outside the extent,"
    fix = "calls still find such a row; correct it, or widen `extent` if it is right"
    return Problem(("extent",), "stray-rows", text, fix, strays, breaks_calls=False)


def _contents(declared: Field, data: LayerData) -> Iterator[Problem]:
    column = data.stored.column(declared.column, declared.join)
    if column and (misfits := data.misfits(declared)):
        if not declared.list_values:
            misfits = replace(misfits, values=[])
        problem = checks.unreadable_values(declared, misfits)
        if column.type in ("date", "datetime"):
            yield replace(problem, key=problem.key[:2], rule="impossible-date")
            return
        # A few odd values are no reason to make text of a column of numbers.
        is_most = misfits.count >= data.tally(declared, 1).present
        if (column.type == "number" or is_most) and not (declared.format or declared.unit):
            fix = f"{problem.fix}; or {SYNC} to make its type {column.type}"
            problem = replace(problem, fix=fix, fact=column.type)
            declared = replace(declared, type=problem.fact)
        yield problem
    if declared.values and declared.list_values:
        yield from _values(declared, data)


def _values(declared: Field, data: LayerData) -> Iterator[Problem]:
    tally = data.tally(declared, len(declared.values) + _MOST_NEW_VALUES + 1)
    listed = {_read(choice.value, declared) for choice in declared.values}
    held = {_read(value, declared) for value in tally.commonest if not roles.is_blank(value)}
    if new := sorted(held - listed - {None}):
        few = len(new) <= _MOST_NEW_VALUES and tally.distinct == len(tally.commonest)
        fix = SYNC if few else "they are too many to list, so remove `values`"
        if declared.type_name:
            # Every caller is shown a named type, in the parameters that have it.
            few, fix = False, f"add them to the type {declared.type_name} yourself"
        text = f"no call can ask for {wording.examples(new)} in {declared.name}"
        text += ", which the data holds"
        key = ("fields", declared.name, "values")
        yield Problem(key, "new-values", text, fix, fact=new if few else None, breaks_calls=False)


def _read(value: Any, declared: Field) -> Any:
    """A value as the field gives it, or None if it cannot."""
    with suppress(ValueError, TypeError, OverflowError, AttributeError):
        if declared.temporal:
            moment = checks.moment(value)
            return (moment.date() if declared.type == "date" else moment).isoformat()
        return _TYPES[declared.type](value)
    return None
