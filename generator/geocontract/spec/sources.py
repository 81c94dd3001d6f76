"""Resolves the keys that say where a layer's rows and geometry are stored, and how."""

from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from geocontract.contract import wording
from geocontract.contract.layers import GEOMETRY_KEYS, Join, LocatedBy, ReadOptions
from geocontract.spec import layer_syntax
from geocontract.spec.context import check_name
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.findings import Findings

_COLUMNS = (*GEOMETRY_KEYS, "geometry_column")
_OWN_GEOMETRY = ("epsg", "crs", "extent", *_COLUMNS)
_EXCLUDES = {
    "located_by": _OWN_GEOMETRY,
    "crs": ("epsg",),
    "wkt_column": ("x_column", "y_column", "geometry_column"),
    "lat_lon_column": ("x_column", "y_column", "wkt_column", "geometry_column"),
    "x_column": ("geometry_column",),
}


def location(
    name: str, written: layer_syntax.DataSource, path: KeyPath, findings: Findings
) -> dict[str, Any]:
    """The fields that a layer and a join have in common."""
    if written.file and (PurePosixPath(written.file).root or PureWindowsPath(written.file).drive):
        findings.report((*path, "file"), "bad-value", "give a path relative to the data folder")
    try:
        "a".encode(written.encoding or "utf-8")
    except (LookupError, ValueError):
        message = f"`{wording.echo(written.encoding or '')}` is no encoding; write, say, `cp1252`"
        findings.report((*path, "encoding"), "bad-value", message)
    if (mark := written.delimiter) and (mark in '"\r\n\0' or not mark.isascii()):
        message = 'a delimiter is one ASCII character, such as `";"` or `"\\t"`'
        findings.report((*path, "delimiter"), "bad-value", message)
    return {
        "file": written.file,
        "file_layer": written.file_layer,
        "table": written.table or name,
        "read_options": ReadOptions(
            encoding=written.encoding,
            delimiter=written.delimiter,
            decimal=written.decimal,
            header_row=written.header_row,
        ),
    }


def joins(written: layer_syntax.Layer, path: KeyPath, findings: Findings) -> dict[str, Join]:
    found = {}
    for name, join in written.joins.items():
        at = (*path, "joins", name)
        check_name(at, findings)
        stored = location(name, join, at, findings)
        found[name] = Join(name=name, key=join.key, column=join.column, **stored)
    return found


def located_by(written: layer_syntax.Layer, path: KeyPath, findings: Findings) -> LocatedBy | None:
    if not (by := written.located_by):
        return None
    if by.join:
        at = (*path, "located_by", "from")
        findings.known(by.join, written.joins, (*path, "joins"), at, "join")
    return LocatedBy(layer=by.layer, column=by.column, join=by.join)


def check_geometry_keys(written: layer_syntax.Layer, path: KeyPath, findings: Findings) -> None:
    """A layer has its geometry in one way, and the keys that this way needs."""

    def has(key: str) -> bool:
        return getattr(written, key) is not None or findings.lost(key, path)

    for key, others in _EXCLUDES.items():
        for other in others:
            if getattr(written, key) and has(other) and not findings.damaged((*path, other)):
                findings.report((*path, other), "bad-value", f"`{key}` replaces this; remove it")
    for key in ("located_by", "x_column", "lat_lon_column"):
        if getattr(written, key) and written.geometry not in (None, "point"):
            findings.report(
                (*path, "geometry"), "bad-value", f"`{key}` gives points; write `point`"
            )
    needed = [] if has("located_by") else ["geometry", "crs" if has("crs") else "epsg", "extent"]
    if written.geometry == "none":
        needed = []
        for key in filter(has, _OWN_GEOMETRY):
            findings.report((*path, key), "bad-value", "this layer has no geometry; remove this")
    elif has("x_column") or has("y_column"):
        needed += ["x_column", "y_column"]
    for key in needed:
        if not has(key):
            findings.report(path, "missing-key", f"`{key}` is required here; add it")
            findings.drop((*path, key))
