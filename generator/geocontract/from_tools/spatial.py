"""Finds what is spatial in an OpenAPI document: GeoJSON, and pairs of longitude and latitude."""

import re
from collections.abc import Collection, Iterator
from typing import Any, get_args

from geocontract.contract.parameters import GeometryType
from geocontract.from_tools.declarations import Declaration, portable_name

_GEOMETRY = {"type": "object", "properties": {"type": {}, "coordinates": {}}}
_FEATURE = {
    "type": "object",
    "required": ["geometry"],
    "properties": {
        "id": {"type": ["string", "number"]},
        "properties": {"type": ["object", "null"]},
        "geometry": _GEOMETRY | {"nullable": True},
    },
}
_FEATURES = {
    "type": "object",
    "required": ["features"],
    "properties": {
        "features": {"type": "array", "items": _FEATURE},
        "numberMatched": {"type": "integer", "description": "Of all pages."},
    },
}
GEOJSON = {"anyOf": [_FEATURES, _FEATURE, _GEOMETRY]}
# OGC APIs refer to these by URL, and `init` fetches nothing.
_STANDARD = {
    "features|featurecollection(geojson)?": _FEATURES,
    "feature(geojson)?": _FEATURE,
    "(geometry|(multi)?(point|linestring|polygon))(geojson)?": _GEOMETRY,
    "bbox": {"name": "bbox", "in": "query", "explode": False, "schema": {"type": "array"}},
    "limit": {"name": "limit", "in": "query", "schema": {"type": "integer", "minimum": 1}},
    "datetime": {"name": "datetime", "in": "query", "schema": {"type": "string"}},
}
_LONGITUDE = re.compile(r"(.*?)((?<![A-Za-z])l|L)(?i:ongitude|ong?|ng)(?![a-z])(.*)")


def with_standard_parts(node: Any) -> Any:
    if isinstance(node, list):
        return list(map(with_standard_parts, node))
    if not isinstance(node, dict):
        return node
    if found := re.search(r"(?:opengis|ogcapi|geojson\.org).*/(\w+)", str(node.get("$ref"))):
        known = (part for name, part in _STANDARD.items() if re.fullmatch(name, found[1].lower()))
        return next(known, node)
    return {key: with_standard_parts(item) for key, item in node.items()}


def is_geometry(declared: Declaration) -> bool:
    forms = [each.get("parameters", {}).keys() for each in declared.get("one_of", [declared])]
    return all("type" in keys and keys & {"coordinates", "geometries"} for keys in forms)


def has_places(declared: Declaration) -> bool:
    return any(each.get("type") == "place" for _, each in declared.walk())


def retype(declared: Declaration, **keys: Any) -> None:
    """Give it another type. What says when and why to send it stays."""
    kept = {key: declared[key] for key in ("description", "omitted", "nullable") if key in declared}
    declared.clear()
    declared.losses.clear()
    declared.update(keys | kept)


def checked(tool: Declaration, joined: Collection[str]) -> dict[str, str]:
    """Make shapes of its spatial parameters, and give the placeholder for each as it was.

    `joined` are the arrays that are sent as one text.
    """
    members = tool["parameters"]
    found = {name: f"{name}.csv" if name in joined else name for name in members}
    for name, member in members.items():
        if name == "bbox" and name in joined and "default" not in member:
            retype(member, type="bbox")
            found[name] = "bbox.bbox"
        elif is_geometry(member) and "default" not in member:
            forms = member.get("one_of", [member])
            tags = [tag for each in forms for tag in each["parameters"]["type"].get("values", ())]
            kinds = [kind for kind in get_args(GeometryType) if kind in tags]
            retype(member, type="geometry", **({"geometries": kinds} if kinds else {}))
            found[name] = f"{name}.geojson"
    for lon, lat, stem in _pairs(members):
        both = members[lon], members[lat]
        are_numbers = all(each.get("type") == "number" and "default" not in each for each in both)
        if are_numbers and both[0].get("omitted") == both[1].get("omitted"):
            del members[lon], members[lat]
            name = portable_name(stem if stem[:1].isalpha() else f"point{stem}", members, found)
            members[name] = point = Declaration(type="geometry", geometries=["Point"])
            point |= {"omitted": both[0]["omitted"]} if "omitted" in both[0] else {}
            point.losses.append(f"it is a checked point, in place of `{lon}` and `{lat}`")
            found |= {lon: f"{name}.longitude", lat: f"{name}.latitude"}
    for _, each in tool.walk():
        for lon, lat, _ in _pairs(each.get("parameters", {})):
            each.losses.append(f"`{lon}` and `{lat}` are a position that is not checked as one")
    return found


def _pairs(members: dict[str, Declaration]) -> Iterator[tuple[str, str, str]]:
    """Each longitude with its latitude, and the rest of their name, as `from` of `fromLon`."""
    by_folded = {name.lower(): name for name in members}
    for name in list(members):
        if found := _LONGITUDE.fullmatch(name):
            names = (f"{found[1]}{word}{found[3]}".lower() for word in ("lat", "latitude"))
            if other := next(filter(None, map(by_folded.get, names)), None):
                yield name, other, (found[1] + found[3]).strip("_-")
