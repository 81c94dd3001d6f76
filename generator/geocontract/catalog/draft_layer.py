"""One layer of a draft, worked out from its data."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from geocontract.backends import checks
from geocontract.backends.files.guess import marks
from geocontract.backends.inventory import (
    Discovery,
    Doubt,
    Harm,
    Inventory,
    LayerData,
    Place,
    Tally,
    Unusable,
)
from geocontract.catalog import (
    additivity,
    audit,
    coverage,
    key_spellings,
    names,
    roles,
    shapes,
    yaml_literals,
)
from geocontract.catalog.shapes import Progress
from geocontract.contract import wording
from geocontract.contract.layers import Field, Layer, ReadOptions
from geocontract.contract.parameters import Choice
from geocontract.contract.surface import Units
from geocontract.spec.layers import reserved_fields

_LONGEST_DESCRIPTION = 300
_VALUES_SEEN = 500


@dataclass(kw_only=True)
class Sketch:
    place: Place
    layer: Layer
    """It has its name and description last, once all the layers are known."""
    rows: int
    keys: list[str]
    """The columns that tell features apart, or nearly so where an area has several parts."""
    remarks: list[str]
    doubts: list[Doubt]


def sketches(
    found: Discovery, inventory: Inventory, progress: Progress
) -> Iterator[tuple[Sketch, LayerData]]:
    """One for each kind of geometry in the place, with its rows."""
    scanned = shapes.scan(found.data, found.layer, progress)
    place, facts, stored = found.place, scanned.facts, found.data.stored
    kinds = facts.present_kinds or [stored.kind or "point"]
    layer = replace(found.layer.in_crs(facts.crs(stored) or 0), geometry=kinds[0])
    judged = checks.judge_rows(layer, replace(stored, needs_id=False), facts)
    problems = [p for p in judged if p.rule not in _LEFT_TO_VERIFY]
    if broken := next((problem for problem in problems if problem.breaks_calls), None):
        raise Unusable(str(broken))
    if not (facts.present_kinds or stored.kind):
        raise Unusable("it has no shapes, and declares no type of geometry; load its data first")
    doubts = [*found.doubts, *(Doubt(str(problem)) for problem in problems)]
    if scanned.without_geometry.count > facts.impossible.count:
        fate = "are in none of its layers" if len(kinds) > 1 else "count in totals"
        doubts.append(
            Doubt(f"there is no geometry in {scanned.without_geometry}; such rows {fate}")
        )
    for kind in kinds:
        data, own = found.data, replace(layer, geometry=kind)
        if len(kinds) > 1:
            own = replace(own, skips_other_geometries=True)
            scanned = shapes.scan(data := inventory.open(own), own, progress)
        own = replace(own, extent=coverage.extent(scanned.boxes) or own.extent)
        stem = f"{place.stem} {kind}s" if len(kinds) > 1 else place.stem
        made = sketch(replace(place, stem=stem), own, data)
        made.doubts[:0] = doubts
        if scanned.strays:
            made.doubts.append(Doubt(str(audit.stray_rows(scanned.strays))))
        if not len(scanned.boxes):
            made.remarks.append("It has no shapes yet. Narrow its extent once it has.")
        yield made, data


_LEFT_TO_VERIFY = ("mixed-geometry", "invalid-shapes", "missing-index")


def sketch(place: Place, layer: Layer, data: LayerData) -> Sketch:
    """`layer` with its fields, id and label."""
    rows, doubts = data.count(), list[Doubt]()
    found, remarks = _fields(layer, data, doubts)
    tallies = {}
    for name, field in found.items():
        if field.type == "string" or field.numeric:
            tallies[name] = data.tally(field, _VALUES_SEEN)
        # Those of a file were found as it was read.
        if field.numeric and not data.stored.reads_text:
            numbers = pa.array(map(float, tallies[name].commonest), pa.float64())
            if nulls := marks.among_numbers(numbers)[0]:
                found[name] = replace(field, nulls=tuple(nulls))
                doubts.append(Doubt(f"{name} has {wording.examples(nulls)}, now in its `nulls`"))
    found, guesses = additivity.judged(layer, found, tallies)
    doubts += guesses
    tallies = {name: tally for name, tally in tallies.items() if found[name].type != "number"}
    by_column = {found[name].column or "": tally for name, tally in tallies.items()}
    id_column = roles.identifier(data.stored, by_column, rows)
    label = roles.label({found[name]: tally for name, tally in tallies.items()}, layer, rows)
    for name, tally in tallies.items():
        field = found[name]
        if name != label and field.column != id_column and (codes := roles.codes(name, tally)):
            found[name] = replace(field, values=tuple(map(Choice, codes)))
        doubts += _differing_in_case(field, tally)
    if id_column and by_column[id_column].distinct < rows:
        remarks.append("No column is distinct, so a ref may stand for several rows.")
    for problem in data.problems():
        if problem.breaks_calls and problem.rule != checks.INCOMPLETE:
            raise Unusable(str(problem))
        if problem.rule not in _LEFT_TO_VERIFY and not (id_column and problem.key == ("id",)):
            harm = Harm.NO_ANSWER if problem.breaks_calls else Harm.WRONG_ANSWER
            doubts.append(Doubt(str(problem), harm))
    description = data.descriptions.get(None) or ""
    share = roles.TELLING if layer.geometry == "polygon" else 1
    telling = [column for column, t in by_column.items() if roles.may_locate(t, rows, share)]
    if (key := data.stored.key) and key not in telling and not roles.is_serial(key.lower()):
        telling.append(key)
    return Sketch(
        place=place,
        layer=replace(layer, fields=found, id=id_column, label=label, description=description),
        rows=rows,
        keys=telling,
        remarks=remarks,
        doubts=doubts,
    )


def _fields(
    layer: Layer, data: LayerData, doubts: list[Doubt]
) -> tuple[dict[str, Field], list[str]]:
    found: dict[str, Field] = {}
    remarks = []
    reserved = reserved_fields(Units())
    # A column whose name needs no change keeps it, whatever comes before it.
    kept = {c for c in data.attributes if names.slug(c, "field") == c and c not in reserved}
    for column in data.attributes:
        stored, shown = data.stored.columns[column], yaml_literals.inline(column)
        if stored.type is None or not column:
            remarks.append(f"No field can hold the column {shown} ({stored.native}).")
            continue
        name = column
        if column not in kept:
            name = names.unique(names.slug(column, "field"), kept | found.keys(), reserved)
        field = layer.fields.get(column) or Field(name=name, column=column, type=stored.type)
        # A name says little once it is transliterated or cut short, so the model is told it.
        is_whole = column.isascii() and "%" not in column and names.snake_case(column) in name
        description = data.descriptions.get(column) or ("" if is_whole else column)
        unit = names.unit(name) if field.numeric else None
        field = replace(field, name=name, unit=unit, description=description)
        if misfits := data.misfits(field):
            problem = checks.unreadable_values(field, misfits)
            fate = "no call can filter, sort, group or total by it"
            fate = fate if data.stored.reads_text else f"the column {shown} is left out"
            doubts.append(Doubt(f"{problem}. Until then {fate}", Harm.NO_ANSWER))
            if not data.stored.reads_text:
                continue  # In a database, it would fail each call that meets it.
        found[name] = field
    return found, remarks


def _differing_in_case(field: Field, tally: Tally) -> Iterator[Doubt]:
    texts = [value for value in tally.commonest if isinstance(value, str)]
    folded = Counter(text.casefold() for text in texts)
    if alike := sorted((t for t in texts if folded[t.casefold()] > 1), key=str.casefold):
        problem = f"values of {field.name} differ only in letter case ({wording.examples(alike)})"
        yield Doubt(f"{problem}; `eq` and groups keep them apart, and only `matches` finds both")


def keys(layer: Layer) -> dict[str, Any]:
    """The layer's keys other than `fields`, in the order to write them."""
    found = {"description": _prose(layer.description), **_location(layer)}
    found |= {"geometry_column": layer.geometry_column, **layer.geometry_columns}
    if by := layer.located_by:
        found["located_by"] = _changed(by, key_spellings.EXACT)
        found["located_by"] |= {"key": by.key[0]} if len(by.key) == 1 else {}
    else:
        found["geometry"] = layer.geometry
    found["other_geometries"] = "skip" if layer.skips_other_geometries else None
    if layer.has_own_geometry:
        found |= {"crs" if layer.crs_definition else "epsg": layer.crs, "extent": layer.extent}
    found |= {"skip_rows": layer.skip_rows, "separate_by": layer.separate_by}
    return _given(found | {"id": layer.id, "label": layer.label})


def field_keys(field: Field) -> dict[str, Any]:
    found = {"column": None if field.column == field.name else field.column}
    found |= {key: getattr(field, key) for key in ("type", "format", "nulls", "flags", "unit")}
    more = {"additive": None if field.additive else False, "description": _prose(field.description)}
    return _given({**found, **more, "values": [choice.value for choice in field.values]})


def _location(layer: Layer) -> dict[str, Any]:
    table = None if layer.table == layer.name else layer.table
    found = {"file": layer.file, "file_layer": layer.file_layer, "table": table}
    return found | _changed(layer.read_options, ReadOptions())


def _changed(record: object, default: object) -> dict[str, Any]:
    return {key: value for key, value in vars(record).items() if value != getattr(default, key)}


def _prose(text: str) -> str:
    """Braces would be read as placeholders."""
    line = " ".join(text.replace("{", "(").replace("}", ")").split())
    return line if len(line) <= _LONGEST_DESCRIPTION else f"{line[:_LONGEST_DESCRIPTION]}..."


def _given(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value or value == 0}
