"""Resolves the keys that say where a layer's rows and geometry are stored, and how."""

import re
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
# Where the engines' regular expressions differ: in groups with options, and most escapes.
_NOT_PORTABLE = re.compile(r"\(\?|\\[^\Wds]|[*+?}][?+]|\{,")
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
    return {"table": written.table or name, "read_options": written.into(ReadOptions)}


def joins(written: layer_syntax.Layer, path: KeyPath, findings: Findings) -> dict[str, Join]:
    found = {}
    for name, join in written.joins.items():
        check_name(at := (*path, "joins", name), findings)
        found[name] = join.into(Join, name=name, **location(name, join, at, findings))
    return found


def located_by(written: layer_syntax.Layer, path: KeyPath, findings: Findings) -> LocatedBy | None:
    if not (by := written.located_by):
        return None
    at, columns = (*path, "located_by"), tuple(by.column)
    if by.join:
        findings.known(by.join, written.joins, (*path, "joins"), (*at, "from"), "join")
    if by.digits and (len(by.digits) != len(columns) or len(by.key) > 1):
        message = "give one width for each `column`; together they make one `key`"
        findings.report((*at, "digits"), "bad-value", message)
    elif not by.digits and len(columns) != max(len(by.key), 1):
        message = "give as many columns as `key` has, or `digits` to join them into one"
        findings.report((*at, "column"), "bad-value", message)
    if by.ignore and not _is_portable(by.ignore):
        message = "give a plain regular expression, such as `^US`, with no escape but \\d and \\s"
        findings.report((*at, "ignore"), "bad-value", message)
    column = columns[0] if len(columns) == 1 else columns
    return by.into(LocatedBy, column=column, digits=tuple(by.digits or ()))


def _is_portable(pattern: str) -> bool:
    try:
        re.compile(pattern)
    except (re.error, OverflowError):
        return False
    return not _NOT_PORTABLE.search(re.sub(r"\\\W", "x", pattern))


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
