"""GeoPackages. SQLite lets any column hold any value, and GDAL reads `n/a` in a REAL one as 0."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from geocontract.backends.checks import Column
from geocontract.backends.files.formats import cells, gdal
from geocontract.backends.files.formats.contents import TEXT, Contents, Request
from geocontract.backends.files.formats.file import File

_STYLES = "layer_styles"  # Where QGIS keeps them.


def layers(file: File) -> list[str]:
    """pyogrio lists none if one has a type of geometry that it does not know."""
    listed = "SELECT table_name FROM gpkg_contents WHERE data_type IN ('features', 'attributes')"
    return [name for (name,) in select(file, f"{listed} ORDER BY rowid") if name != _STYLES]


def select(file: File, statement: str) -> list[tuple[Any, ...]]:
    with gdal.opened(file) as (pyogrio, _):
        columns = pyogrio.raw.read(gdal.address(file), sql=statement, read_geometry=False)[3]
    return list(zip(*(column.tolist() for column in columns), strict=True))


def quoted(name: str | None) -> str:
    return '"{}"'.format((name or "").replace('"', '""'))


def read(request: Request) -> Contents:
    found = gdal.read(request, **_options(request))
    key, table, columns = found.stored.key, quoted(request.layer), dict(found.stored.columns)
    tests = {
        name: test
        for name, each in found.cells.items()
        if name != key and (test := _misfit(quoted(name), each.type, columns[name]))
    }
    if not (key and tests):
        return found
    counts = ", ".join(f"total({test}) AS c{n}" for n, test in enumerate(tests.values()))
    (misfits,) = select(request.file, f"SELECT {counts} FROM {table}")
    read = dict(found.cells)
    for name in (name for name, count in zip(tests, misfits, strict=True) if count):
        # In hexadecimal, since a blob may not be text at all.
        picked = f"{quoted(key)} + 0 AS n, hex({quoted(name)}) AS v"
        held = dict(select(request.file, f"SELECT {picked} FROM {table} WHERE {tests[name]}"))
        rows = np.flatnonzero(np.isin(found.fids, list(held)))
        texts = [bytes.fromhex(held[fid]).decode(errors="replace") for fid in found.fids[rows]]
        decimal = request.options.decimal if columns[name].type == "number" else "."
        read[name] = cells.with_texts(read[name], rows, pa.array(texts, TEXT), decimal)
        columns[name] = Column(columns[name].native, "string")
    return replace(found, cells=read, stored=replace(found.stored, columns=columns))


def is_plain(request: Request) -> bool:
    """pyogrio cannot open a layer whose type is GEOMETRY Z, as one made from KML is."""
    return not _options(request)


def _options(request: Request) -> dict[str, Any]:
    """It can open a query that hides the type."""
    name = "'{}'".format((request.layer or "").replace("'", "''"))
    statement = f"""SELECT i.name, i.name = g.column_name AS is_geometry
        FROM gpkg_geometry_columns g, pragma_table_info({name}) i
        WHERE table_name = {name} AND geometry_type_name = 'GEOMETRY' AND 1 IN (z, m)"""
    picked = [
        f"coalesce({quoted(column)}, NULL) AS {quoted(column)}" if is_geometry else quoted(column)
        for column, is_geometry in select(request.file, statement)
    ]
    return {"sql": f"SELECT {', '.join(picked)} FROM {quoted(request.layer)}"} if picked else {}


def unlocated(request: Request, geometry_column: str) -> int:
    lacking = "{0} IS NULL OR ST_IsEmpty({0})".format(quoted(geometry_column))
    statement = f"SELECT count(*) AS n FROM {quoted(request.layer)} WHERE {lacking}"
    return int(select(request.file, statement)[0][0])


def _misfit(name: str, kind: pa.DataType, column: Column) -> str | None:
    """In SQL, whether a value is one that GDAL would misread."""
    if column.type == "boolean":
        return f"{name} NOT IN (0, 1)"
    if column.type == "integer":
        most = 2 ** (kind.bit_width - 1) - 1
        return (
            f"(typeof({name}) NOT IN ('integer', 'null') OR {name} NOT BETWEEN ~{most} AND {most})"
        )
    if column.type == "number":
        return f"typeof({name}) IN ('text', 'blob')"
    if column.type in ("date", "datetime"):
        day = f"substr({name}, 1, 10)"
        return f"(date({day}, '+0 days') IS NOT {day} OR {name} NOTNULL AND time({name}) ISNULL)"
    return None
