"""What a backend found, as the rows of an answer."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import pydantic_core

from geocontract.contract import limits, refs
from geocontract.contract.layers import Layer
from geocontract.contract.notes import Note
from geocontract.contract.surface import Units
from geocontract.query import precision
from geocontract.query.queries import Find
from geocontract.query.rows import Features, Named
from geocontract.query.selections import Metric

Answer = dict[str, Any]

# For the heading, the counts and the notes.
_RESERVED_BYTES = 2000
_FLOAT_DIGITS = 15
_FRACTIONAL = (float, Decimal)


def features(
    find: Find, found: Features, units: Units, more: Mapping[str, Sequence[Any]] = {}
) -> list[Answer]:
    layer = find.selection.layer
    # Ids share one type, and a whole number or text needs no tidying.
    ref = _ref if found.ids and isinstance(found.ids[0], _FRACTIONAL) else refs.to_feature
    columns: dict[str, Iterable[Any]] = {"ref": [ref(layer, each) for each in found.ids]}
    for name, values in found.columns.items():
        columns[name] = map(plain, values) if layer.fields[name].temporal else values
    if found.distances_m is not None:
        columns[units.distance_name] = distances(found.distances_m, units)
    columns |= {name: values for name, values in more.items() if name not in columns}
    return [dict(zip(columns, row, strict=False)) for row in zip(*columns.values(), strict=True)]


def distances(metres: Sequence[float], units: Units) -> Sequence[float]:
    if units.metres == 1:
        return metres
    digits = precision.digits(units.metres)
    return [round(each / units.metres, digits) for each in metres]


def figure(value: Any, metric: Metric) -> Any:
    if not isinstance(value, float):
        return plain(value)
    return number(value, metric.stat == "sum" and metric.field.type == "integer")


def number(value: float | None, is_integer: bool, digits: int = _FLOAT_DIGITS) -> float | None:
    """A share may have made a fraction of what would be an integer."""
    if value is None or not math.isfinite(value):
        return None
    rounded = float(f"{value:.{digits}g}")
    return int(rounded) if is_integer and rounded.is_integer() else rounded


def _ref(layer: Layer, feature_id: Any) -> str:
    if isinstance(feature_id, _FRACTIONAL):
        feature_id = int(feature_id) if feature_id == int(feature_id) else float(feature_id)
    return refs.to_feature(layer, feature_id)


def named(layer: Layer, feature: Named) -> Answer:
    return {"ref": _ref(layer, feature[0]), "label": plain(feature[1])}


def plain(value: Any) -> Any:
    if isinstance(value, datetime):
        moment = value.astimezone(UTC) if value.tzinfo else value
        return moment.replace(tzinfo=None).isoformat() + "Z"
    if isinstance(value, date):
        return value.isoformat()
    return int(value) if isinstance(value, Decimal) else value


def within_page_size(rows: list[Answer], beside: Any, notes: list[Note]) -> list[Answer]:
    """As many of `rows` as fit on a page with `beside`, however the host writes JSON."""
    # Escaping and spaces can make JSON three times as long, and no longer.
    if 3 * len(pydantic_core.to_json([rows, beside])) + _RESERVED_BYTES < limits.PAGE_BYTES:
        return rows
    room = limits.PAGE_BYTES - _RESERVED_BYTES - min(_size(beside), limits.PAGE_BYTES // 2)
    limit = f"{limits.PAGE_BYTES // 1000} kB"
    if rows and _size(rows[0]) > room:
        message = f"One row alone would pass {limit}, so its long text is cut short."
        notes.append(Note(code="page_cut", message=message))
        return [_shortened(rows[0], room // (24 * len(rows[0])))]
    for count, row in enumerate(rows):
        if (room := room - _size(row)) < 0:
            message = f"The page is cut short at {count} rows, since it would pass {limit}."
            notes.append(Note(code="page_cut", message=message))
            return rows[:count]
    return rows


def _size(value: Any) -> int:
    return len(json.dumps(value)) + 2


def _shortened(row: Answer, length: int) -> Answer:
    def short(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return _shortened(value, length)
        is_long = isinstance(value, str) and len(value) > length and key != "ref"
        return value[:length] + "..." if is_long else value

    return {key: short(key, value) for key, value in row.items()}
