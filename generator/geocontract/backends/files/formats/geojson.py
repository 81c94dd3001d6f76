"""GeoJSON, and GeoJSON with one feature on each line."""

import codecs
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from geocontract.backends import checks
from geocontract.backends.checks import Problem, Rows
from geocontract.backends.files.formats import gdal
from geocontract.backends.files.formats.contents import UNREADABLE_ROWS, Contents, Request
from geocontract.backends.files.formats.file import File, Undecodable, Unreadable

_TOTALS = ("numberMatched", "totalFeatures")
_KEPT = {"features", "properties", "exceededTransferLimit", *_TOTALS}


def read(request: Request) -> Contents:
    source = None
    if encoding := request.options.encoding:
        try:
            source = request.file.read().decode(encoding).encode()
        except UnicodeError as error:
            raise Undecodable(encoding) from error
    if (source or request.file.read(16)).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
        raise Unreadable("is a list in JSON, and not GeoJSON", "download it as GeoJSON or CSV")
    # Or GDAL would respell what it takes for a date.
    return gdal.read(request, source=source, DATE_AS_STRING="YES")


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


def omissions(file: File, rows: int) -> Iterator[Problem]:
    """Signs that the `rows` which GDAL read are not all. This parses the file once more."""
    try:
        top = json.loads(file.read().decode("utf-8-sig", "replace"), object_hook=_outline)
    except (ValueError, RecursionError):
        return  # A sequence of features, which has no heading.
    if not isinstance(top, dict) or not isinstance(top.get("features"), list):
        return
    listed, again = len(top["features"]), "download the other pages, or the whole layer"
    extra = top["properties"] if isinstance(top.get("properties"), dict) else {}
    if top.get("exceededTransferLimit") or extra.get("exceededTransferLimit"):
        text = "it says exceededTransferLimit, so it is only one page of a layer"
        yield Problem(("file",), "incomplete", text, again, breaks_calls=False)
    for key in _TOTALS:
        if isinstance(total := top.get(key), int) and total > listed:
            text = f"it has {checks.rows(listed)}, but its {key} is {total:,}"
            yield Problem(("file",), "incomplete", text, again, breaks_calls=False)
            break
    if listed > rows:
        text = f"only {rows:,} of its {listed:,} features can be read"
        fix = 'give each `"type": "Feature"`, in that letter case'
        yield Problem(("file",), "incomplete", text, fix, breaks_calls=False)


def _outline(members: dict[str, Any]) -> dict[str, Any]:
    """Drops coordinates and values as they are parsed."""
    return {key: members[key] for key in _KEPT & members.keys()}
