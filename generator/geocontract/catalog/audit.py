"""Every way in which a spec and its live data disagree, and what is amiss in the data itself."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from geocontract.backends import checks
from geocontract.catalog import roles, shapes, yaml_literals
from geocontract.catalog.coverage import Coverage
from geocontract.catalog.holdings import Holding, Progress, Source, Unusable
from geocontract.contract import wording
from geocontract.contract.layers import Field, FieldType, Layer
from geocontract.contract.surface import Surface
from geocontract.spec.diagnostics import Diagnostic, KeyPath

_MOST_NEW_VALUES = 50
_SHOWN = 5
# A stored type, and a type of field that only some of its values fit.
_FALLIBLE = {("number", "integer"), ("string", "date"), ("string", "datetime")}
SYNC = "run `geocontract sync`"


@dataclass(frozen=True)
class Mismatch(Diagnostic):
    """A diagnostic, with what `sync` needs to know about it."""

    fact: Any = None
    """What `path` should be, where the data leaves no doubt. For `values`, the new ones."""
    breaks_calls: bool = True


@dataclass
class Audit:
    findings: list[Mismatch] = field(default_factory=list)
    coverage: dict[str, Coverage] = field(default_factory=dict)
    """Of each layer that could be read."""
    identities: set[tuple[str, ...]] = field(default_factory=set)
    unexposed: dict[str, list[str]] = field(default_factory=dict)
    """By layer, the columns that the spec does not name."""


def audit(surface: Surface, source: Source, progress: Progress) -> Audit:
    result = Audit()
    for number, layer in enumerate(surface.layers.values(), start=1):
        progress(f"Reading {layer.name} ({number} of {len(surface.layers)})")
        findings: list[Mismatch] = []
        try:
            holding = source.open(layer)
            result.identities.add(holding.identity)
            found = shapes.survey(holding, progress, layer.extent)
            result.coverage[layer.name] = found.coverage
            named = {layer.id, holding.stored.key, *(f.column for f in layer.fields.values())}
            result.unexposed[layer.name] = [c for c in holding.attributes if c not in named]
            findings += _declared(layer, holding, found)
            findings += _geometry(holding, found)
            findings += _ids(layer, holding, found.rows)
            findings += _contents(layer, holding, {finding.path for finding in findings})
            if doubt := holding.encoding_doubt:
                findings.append(Mismatch((source.key,), "no-encoding", doubt, breaks_calls=False))
        except Unusable as error:
            findings.append(Mismatch((source.key,), "unreadable", str(error)))
        result.findings += [
            replace(f, path=("layers", layer.name, *f.path), subject=layer.name) for f in findings
        ]
    return result


def unlisted_layers(result: Audit, source: Source) -> Iterator[str]:
    for place in source.places():
        try:
            if not place.obstacle and source.open(place.probe()).identity not in result.identities:
                yield place.title
        except Unusable:
            continue  # Not a layer that could be added.


def _declared(layer: Layer, holding: Holding, found: shapes.Shapes) -> Iterator[Mismatch]:
    obstacles = [Mismatch((key,), rule, message) for key, rule, message in found.obstacles()]
    yield from obstacles
    actual = replace(holding.stored, epsg=found.epsg, kind=found.kind)
    for difference in checks.compare(layer, actual):
        key, problem = difference.key, difference.problem
        if any(obstacle.path == key for obstacle in obstacles):
            continue
        if key == ("epsg",):
            yield Mismatch(key, "frame-differs", f"{problem}; {SYNC}", actual.epsg)
        elif key == ("geometry",):
            yield Mismatch(key, "geometry-differs", f"{problem}; {SYNC}", actual.kind)
        elif key[-1] == "type":
            kind = actual.columns[layer.fields[key[1]].column or ""].type
            cure = SYNC if kind else "no field can hold that, so remove it"
            yield Mismatch(key, "type-differs", f"{problem}; {cure}", kind)
        else:
            wanted = layer.id if key == ("id",) else layer.fields[key[1]].column
            guess = wording.closest(wanted or "", holding.attributes)
            cure = f"name another in `{key[-1]}`, or remove it from the spec"
            if guess:
                cure = f"did you mean `{key[-1]}: {yaml_literals.inline(guess)}`?"
            yield Mismatch(key, "missing-column", f"{problem}; {cure}")


def _geometry(holding: Holding, found: shapes.Shapes) -> Iterator[Mismatch]:
    if found.strays and found.epsg and not found.impossible:
        extent = found.coverage.extent
        problem = f"the extent leaves out {shapes.rows(found.strays)}"
        message = f"{problem}, as the data spans {yaml_literals.inline(extent)}; {SYNC}"
        yield Mismatch(("extent",), "stale-extent", message, extent, breaks_calls=False)
    if found.invalid:
        problem = f"the shape is invalid in {shapes.rows(found.invalid)} ({found.first_fault})"
        cure = "calls repair them each time, so mend them with ST_MakeValid or ogr2ogr -makevalid"
        yield Mismatch(("geometry",), "invalid-shapes", f"{problem}; {cure}", breaks_calls=False)
    if statement := holding.missing_index:
        message = f"with no spatial index, each call reads the whole table; run {statement}"
        yield Mismatch(("table",), "missing-index", message, breaks_calls=False)


def _ids(layer: Layer, holding: Holding, rows: int) -> Iterator[Mismatch]:
    cure = "set `id` to a column that is filled and distinct"
    if layer.id is None and holding.needs_id:
        yield Mismatch(("id",), "no-id", f"the table has no primary key of one column; {cure}")
    if layer.id is None and (doubt := holding.feature_id_doubt):
        yield Mismatch(("id",), "repeated-ids", doubt, breaks_calls=False)
    if layer.id is None or layer.id not in holding.stored.columns:
        return
    if (column := holding.stored.columns[layer.id]).type is None:
        yield Mismatch(("id",), "no-id", f"a column of type {column.native} is no id; {cure}")
        return
    tally = holding.tally(layer.id, _SHOWN)
    if nulls := rows - tally.present:
        yield Mismatch(("id",), "null-ids", f"the id is null in {shapes.rows(nulls)}; {cure}")
    if tally.present and not tally.shortest:
        message = f"an id is empty text, and no ref can name its row; {cure}"
        yield Mismatch(("id",), "null-ids", message, breaks_calls=False)
    if repeats := tally.present - tally.distinct:
        examples = _shown([value for value, count in tally.commonest.items() if count > 1])
        message = f"the id of another is repeated in {shapes.rows(repeats)} ({examples}); {cure}"
        yield Mismatch(("id",), "repeated-ids", message, breaks_calls=not holding.tolerates_repeats)


def _contents(layer: Layer, holding: Holding, reported: set[KeyPath]) -> Iterator[Mismatch]:
    for name, declared in layer.fields.items():
        column = holding.stored.columns.get(declared.column or "")
        if not declared.column or not column or not column.type:
            continue
        at = ("fields", name)
        kind = column.type if (*at, "type") in reported else declared.type
        is_dated = column.type in ("date", "datetime")
        if is_dated and (date := holding.impossible_date(declared.column)):
            problem = f"the field {name} holds an impossible date ({date})"
            yield Mismatch(at, "impossible-date", f"{problem}; correct it, or remove the field")
            continue
        if (column.type, kind) in _FALLIBLE:
            every = holding.tally(declared.column, None).commonest
            if odd := [value for value in every if value != "" and _read(value, kind) is None]:
                message = f"the field {name} is of type {kind}, but its column holds {_shown(odd)}"
                message += f"; correct those rows, or {SYNC} to make its type {column.type}"
                yield Mismatch((*at, "type"), "type-differs", message, column.type)
                kind = column.type
        if declared.values:
            yield from _values(declared, kind, holding)


def _values(declared: Field, kind: FieldType, holding: Holding) -> Iterator[Mismatch]:
    tally = holding.tally(declared.column or "", len(declared.values) + _MOST_NEW_VALUES + 1)
    listed = {_read(choice.value, kind) for choice in declared.values}
    held = {_read(value, kind) for value in tally.commonest if not roles.is_blank(value)}
    if new := sorted(held - listed - {None}):
        few = len(new) <= _MOST_NEW_VALUES and tally.distinct == len(tally.commonest)
        cure = SYNC if few else "they are too many to list, so remove `values`"
        message = f"no call can ask for {_shown(new)} in {declared.name}, which the data holds"
        path = ("fields", declared.name, "values")
        yield Mismatch(path, "new-values", f"{message}; {cure}", new if few else None, False)


def _read(value: Any, kind: FieldType) -> Any:
    """A stored value as a field of this type gives it, or None if it cannot."""
    try:
        if kind == "integer":
            return int(value) if value == int(value) else None
        if kind == "number":
            return float(value) if math.isfinite(float(value)) else None
        if kind == "boolean":
            return bool(value)
        if kind == "date":
            return checks.moment(value).date().isoformat()
        if kind == "datetime":
            return checks.moment(value).isoformat()
    except (ValueError, TypeError, OverflowError, AttributeError):
        return None
    return str(value)


def _shown(values: list[Any]) -> str:
    words = [wording.echo(wording.literal(value)) for value in values[:_SHOWN]]
    return wording.listing([*words, "more"] if len(values) > _SHOWN else words, "and")
