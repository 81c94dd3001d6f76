"""One layer of a draft, worked out from its data."""

from dataclasses import dataclass
from typing import Any

from geocontract.catalog import names, roles, shapes, yaml_literals
from geocontract.catalog.holdings import BATCH_ROWS, Holding, Place, Progress, Unusable
from geocontract.contract.layers import FieldType
from geocontract.contract.surface import Units
from geocontract.spec.layers import reserved_fields

_LONGEST_DESCRIPTION = 300


@dataclass(frozen=True, kw_only=True)
class Sketch:
    keys: dict[str, Any]
    """The layer's keys other than `fields`, in the order to write them."""
    fields: dict[str, dict[str, Any]]
    remarks: list[str]
    doubts: list[str]
    """What is amiss in the data, though the layer can be used. These are among the remarks too."""


def sketch(name: str, place: Place, holding: Holding, progress: Progress) -> Sketch:
    found = shapes.survey(holding, progress)
    for _, _, message in found.obstacles():
        raise Unusable(message)
    if found.kind is None:
        raise Unusable("it has no shapes, and declares no type of geometry; load its data first")
    types, doubts = _types(holding)
    doubts += filter(None, [holding.encoding_doubt])
    tallies = {}
    for column in holding.attributes:
        if column and types.get(column) in ("string", "integer"):
            if found.rows >= BATCH_ROWS:
                progress(f"  column {column}")
            tallies[column] = holding.tally(column, roles.MOST_CODES)
    id_column = roles.identifier(holding, tallies, found.rows)
    if id_column is None:
        doubts += filter(None, [holding.feature_id_doubt])
    fields, remarks = _fields(holding, types)
    remarks += [f"Check: {doubt}." for doubt in doubts]
    by_field = {n: tallies[c] for n, f in fields.items() if (c := f.get("column", n)) in tallies}
    label = roles.label({n: t for n, t in by_field.items() if fields[n]["type"] == "string"})
    for field, tally in by_field.items():
        is_id = fields[field].get("column", field) == id_column
        if field != label and not is_id and (codes := roles.codes(field, tally)):
            fields[field]["values"] = codes

    if id_column and tallies[id_column].distinct < found.rows:
        remarks.append("No column is distinct, so a ref may stand for several rows.")
    if found.coverage.extent is None:
        remarks.append("It has no shapes yet. Narrow its extent once it has.")
    # A name in another script leaves little in the layer's, so the model is told it.
    title = (name.capitalize() if place.stem.isascii() else place.stem).replace("_", " ")
    description = holding.descriptions.get(None) or f"{title}."
    keys = {
        "description": _prose(description),
        "file": place.file,
        "file_layer": place.file_layer,
        "table": None if place.table in ("", name) else place.table,
        "geometry_column": place.geometry_column,
        "geometry": found.kind,
        "epsg": found.epsg,
        "extent": found.coverage.extent or place.probe().extent,
        "id": id_column,
        "label": label,
    }
    return Sketch(keys=_given(keys), fields=fields, remarks=remarks, doubts=doubts)


def _types(holding: Holding) -> tuple[dict[str, FieldType | None], list[str]]:
    """The type of field for each column, but for those whose values would make calls fail."""
    types: dict[str, FieldType | None] = {}
    doubts = []
    for name in holding.attributes:
        column = holding.stored.columns[name]
        kind = column.guess or column.type
        odd = holding.impossible_date(name) if name and kind in ("date", "datetime") else None
        if odd is None:
            types[name] = kind
        elif column.guess:
            types[name] = column.type
        else:
            problem = f"the column {yaml_literals.inline(name)} holds an impossible date ({odd})"
            doubts.append(f"{problem}, so it is left out; correct that, and add the field")
    return types, doubts


def _fields(
    holding: Holding, types: dict[str, FieldType | None]
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    fields: dict[str, dict[str, Any]] = {}
    remarks = []
    reserved = reserved_fields(Units())
    # A column whose name needs no change keeps it, whatever comes before it.
    kept = {c for c in holding.attributes if names.slug(c, "field") == c and c not in reserved}
    for column, kind in types.items():
        if kind is None or not column:
            shown, native = yaml_literals.inline(column), holding.stored.columns[column].native
            remarks.append(f"No field can hold the column {shown} ({native}).")
            continue
        name = column
        if column not in kept:
            name = names.unique(names.slug(column, "field"), kept | fields.keys(), reserved)
        # A name in another script leaves little in the field's, so the model is told it.
        description = holding.descriptions.get(column) or ("" if column.isascii() else column)
        field = {
            "column": None if name == column else column,
            "type": kind,
            "unit": names.unit(name) if kind in ("integer", "number") else None,
            "description": _prose(description) or None,
        }
        fields[name] = _given(field)
    return fields, remarks


def _prose(text: str) -> str:
    """Braces would be read as placeholders."""
    line = " ".join(text.replace("{", "(").replace("}", ")").split())
    return line if len(line) <= _LONGEST_DESCRIPTION else f"{line[:_LONGEST_DESCRIPTION]}..."


def _given(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}
