"""What a file or table holds, in terms that are the same for both, and how a spec differs."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from geocontract.contract import wording
from geocontract.contract.layers import FieldType, Layer, LayerKind
from geocontract.errors import CallFailed, GeocontractError
from geocontract.validation.formats import instant

# The stored types that each type of field can be read from. Values are checked as they are read.
_READABLE: dict[FieldType, tuple[FieldType, ...]] = {
    "string": ("string", "integer", "date"),
    "integer": ("integer", "number"),
    "number": ("number", "integer"),
    "boolean": ("boolean", "integer"),
    "date": ("date", "datetime", "string"),
    "datetime": ("datetime", "date", "string"),
}


@dataclass(frozen=True)
class Column:
    native: str
    """The type as the file format or the database names it."""
    type: FieldType | None
    """None for what no field can expose, such as an array or a blob."""
    guess: FieldType | None = None
    """What its text looks like, in a format that has no type for dates and times."""


@dataclass(frozen=True, kw_only=True)
class Stored:
    columns: dict[str, Column]
    epsg: int | None
    """None if the data declares no frame, or one with no EPSG code."""
    kind: LayerKind | None
    """None if the data does not declare one type of geometry."""
    key: str | None
    """The primary key, or the name of the file's feature id if it has one."""
    frame: str | None = None
    """The name of a declared frame that has no EPSG code."""


def moment(text: str) -> datetime:
    """A stored date or time. GDAL has long written them with slashes."""
    return instant(text.replace("/", "-"))


def is_database(data: object) -> bool:
    return isinstance(data, str) and data.startswith(("postgresql://", "postgres://"))


def existing(data: str | os.PathLike[str]) -> Path:
    """The folder or file that `data` names."""
    if os.path.exists(data):  # noqa: PTH110  Path.exists raises on some odd names.
        return Path(data)
    # A mistyped URL or a connection string may hold a password.
    shown = "the data" if set(str(data)) & set("@=") else f"`{data}`"
    raise GeocontractError(f"{shown} is not a folder, a file or a postgresql:// URL")


def kind_of(geometry_type: str | None) -> LayerKind | None:
    name = (geometry_type or "").lower()
    kinds: dict[str, LayerKind] = {"point": "point", "polygon": "polygon", "surface": "polygon"}
    kinds |= {"string": "line", "curve": "line"}
    return next((kind for word, kind in kinds.items() if word in name), None)


@dataclass(frozen=True)
class Difference:
    key: tuple[str, ...]
    """The key of the layer's spec that the data contradicts."""
    problem: str


def compare(layer: Layer, stored: Stored) -> Iterator[Difference]:
    """Each way in which the data would make an answer about `layer` wrong."""
    if stored.epsg != layer.epsg:
        frame = "has no known frame" if stored.epsg is None else f"is in EPSG:{stored.epsg}"
        yield Difference(("epsg",), f"the data {frame}, where the spec says EPSG:{layer.epsg}")
    if stored.kind not in (None, layer.geometry):
        problem = f"the data holds {stored.kind}s, where the spec says {layer.geometry}s"
        yield Difference(("geometry",), problem)
    if layer.id is not None and layer.id not in stored.columns:
        yield Difference(("id",), _missing(layer.id, "the id", stored))
    for field in layer.fields.values():
        if field.column is None:
            continue
        if (column := stored.columns.get(field.column)) is None:
            problem = _missing(field.column, f"the field {field.name}", stored)
            yield Difference(("fields", field.name, "column"), problem)
        elif column.type not in _READABLE[field.type]:
            declared = f"the field {field.name} is of type {field.type}"
            problem = f"{declared}, but its column is {column.native}"
            yield Difference(("fields", field.name, "type"), problem)


def differences(layer: Layer, stored: Stored) -> Iterator[str]:
    return (difference.problem for difference in compare(layer, stored))


def _missing(column: str, role: str, stored: Stored) -> str:
    # Other columns are not named: they are not the model's to know.
    recased = any(name.lower() == column.lower() for name in stored.columns)
    hint = " (one differs only in letter case)" if recased else ""
    return f"the column {wording.literal(column)} for {role} is missing{hint}"


class Mismatch(CallFailed):
    problems: tuple[str, ...] = ()


def mismatch(layer: Layer, *problems: str) -> CallFailed:
    message = f"The layer {layer.name} does not match its spec: {'; '.join(problems)}."
    error = Mismatch("data_mismatch", f"{message} Whoever maintains these tools must mend that.")
    error.problems = problems
    return error


def check(layer: Layer, stored: Stored) -> None:
    if problems := list(differences(layer, stored)):
        raise mismatch(layer, *problems)
