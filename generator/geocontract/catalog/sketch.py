"""One layer of a draft, worked out from its data."""

from dataclasses import dataclass
from typing import Any

from geocontract.catalog import names, roles, shapes, spelling
from geocontract.catalog.holdings import BATCH_ROWS, Holding, Place, Progress, Unusable
from geocontract.spec.layers import reserved_fields
from geocontract.surface import Units

_LONGEST_DESCRIPTION = 300


@dataclass(frozen=True, kw_only=True)
class Sketch:
    keys: dict[str, Any]
    """The layer's keys other than `fields`, in the order to write them."""
    fields: dict[str, dict[str, Any]]
    remarks: list[str]


def sketch(name: str, place: Place, holding: Holding, progress: Progress) -> Sketch:
    found = shapes.survey(holding, progress)
    for _, _, message in found.obstacles():
        raise Unusable(message)
    if found.kind is None:
        raise Unusable("it has no shapes, and declares no type of geometry; load its data first")
    columns = holding.stored.columns
    tallies = {}
    for column in holding.attributes:
        if column and columns[column].type in ("string", "integer"):
            if found.rows >= BATCH_ROWS:
                progress(f"  column {column}")
            tallies[column] = holding.tally(column, roles.MOST_CODES)
    id_column = roles.identifier(holding, tallies, found.rows)
    fields, remarks = _fields(holding)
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
    description = holding.descriptions.get(None) or f"{name.replace('_', ' ').capitalize()}."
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
    return Sketch(keys=_given(keys), fields=fields, remarks=remarks)


def _fields(holding: Holding) -> tuple[dict[str, dict[str, Any]], list[str]]:
    fields: dict[str, dict[str, Any]] = {}
    remarks = []
    reserved = reserved_fields(Units())
    # A column whose name needs no change keeps it, whatever comes before it.
    kept = {c for c in holding.attributes if names.slug(c, "field") == c and c not in reserved}
    for column in holding.attributes:
        stored = holding.stored.columns[column]
        if stored.type is None or not column:
            shown = spelling.inline(column)
            remarks.append(f"No field can hold the column {shown} ({stored.native}).")
            continue
        name = column
        if column not in kept:
            name = names.unique(names.slug(column, "field"), kept | fields.keys(), reserved)
        # A name in another script leaves little in the field's, so the model is told it.
        description = holding.descriptions.get(column) or ("" if column.isascii() else column)
        field = {
            "column": None if name == column else column,
            "type": stored.type,
            "unit": names.unit(name) if stored.type in ("integer", "number") else None,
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
