"""GeoJSON, and GeoJSON with one feature on each line."""

import codecs
import json
from collections import Counter
from dataclasses import replace
from typing import Any

from geocontract.backends.checks import Problem, Rows
from geocontract.backends.files.formats import gdal
from geocontract.backends.files.formats.contents import (
    UNREADABLE_ROWS,
    Contents,
    Request,
    incomplete,
)
from geocontract.backends.files.formats.file import Undecodable, Unreadable

_LIMIT, _TOTALS = "exceededTransferLimit", ("numberMatched", "totalFeatures")
_KEPT = {"features", "properties", _LIMIT, *_TOTALS}


def read(request: Request) -> Contents:
    source = None
    if encoding := request.options.encoding:
        try:
            source = request.file.read().decode(encoding).encode()
        except UnicodeError as error:
            raise Undecodable(encoding, request.file.read()) from error
    if (source or request.file.read(16)).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
        raise Unreadable("is a list in JSON, and not GeoJSON", "download it as GeoJSON or CSV")
    # Or GDAL would respell what it takes for a date.
    found = gdal.read(request, source=source, DATE_AS_STRING="YES")
    omissions = _omissions(request, source or request.file.read(), len(found.fids))
    return replace(found, problems=(*found.problems, *omissions))


def read_lines(request: Request) -> Contents:
    """GDAL passes over a line that it cannot parse."""
    found = gdal.read(request)
    with request.file.open() as stream:
        starts = Counter(line[:1] for line in stream if line.strip())
    # In one dialect a mark begins each feature, which may then take many lines.
    lost = (starts[b"\x1e"] or starts.total()) - len(found.fids)
    text, fix = "a line holds no feature that can be read", "correct it, or download the file again"
    problem = Problem(("file",), UNREADABLE_ROWS, text, fix, Rows(lost), breaks_calls=False)
    return replace(found, problems=(*found.problems, problem)) if lost > 0 else found


def _omissions(request: Request, text: bytes, rows: int) -> list[Problem]:
    """Signs that the `rows` which GDAL read are not all. Only a hint of one is worth a parse."""
    is_hinted = any(f'"{key}"'.encode() in text for key in (_LIMIT, *_TOTALS))
    if not is_hinted and text.count(b'"geometry"') <= rows:
        return []
    try:
        top = json.loads(text.decode("utf-8-sig", "replace"), object_hook=_outline)
    except (ValueError, RecursionError):
        return []  # A sequence of features, which has no heading.
    if not isinstance(top, dict) or not isinstance(top.get("features"), list):
        return []
    listed = len(top["features"])
    extra = top["properties"] if isinstance(top.get("properties"), dict) else {}
    if top.get(_LIMIT) or extra.get(_LIMIT):
        return incomplete(request, f"it says {_LIMIT}, so it is only one page of a layer")
    for key in _TOTALS:
        if isinstance(total := top.get(key), int) and total > listed:
            return incomplete(request, f"its {key} is {total:,}, but it has {listed:,} features")
    problem = f"only {rows:,} of its {listed:,} features can be read"
    fix = 'give each `"type": "Feature"`, in that letter case'
    return incomplete(request, problem, fix) if listed > rows else []


def _outline(members: dict[str, Any]) -> dict[str, Any]:
    """Drops coordinates and values as they are parsed."""
    return {key: members[key] for key in _KEPT & members.keys()}
