"""Brings what an earlier release stored up to date as it is loaded. Nothing else knows formats."""

from typing import Any

from geocontract.contract.parameters import REFERENCE
from geocontract.contract.predicates import NEGATIONS

_FIRST_TOOLS = {
    "find_features": "find",
    "spatial_query": "query",
    "spatial_measure": "measure",
    "spatial_relate": "relate",
    "spatial_summarise": "summarise",
}
# By operation, the defaults of parameters that came after format 1.
_LATER_DEFAULTS: dict[str, dict[str, Any]] = {
    "find": {"match": "all"},
    "query": {"match": "all"},
    "summarise": {"match": "all", "offset": 0},
}


def spec(written: dict[str, Any]) -> dict[str, Any]:
    """`written` is not yet checked. Format 1 differs only in the tools that it need not list."""
    if written.get("format") != 1 or written["format"] is True:
        return written
    tools = {name: {"operation": operation} for name, operation in _FIRST_TOOLS.items()}
    predicates = written.get("predicates")
    if isinstance(predicates, list) and set(map(str, predicates)) <= NEGATIONS.keys():
        del tools["spatial_relate"]
    lists_none = written.get("layers") and written.get("tools") in (None, {})
    return written | {"format": 2} | ({"tools": tools} if lists_none else {})


def package(stored: dict[str, Any]) -> None:
    """Changes the contents of a `toolset.json` in place. Its tools keep their parameters."""
    surface = stored["surface"]
    spec_format = surface.pop("format", 1)
    for tool in surface["tools"].values() if stored["format"] < 3 else ():
        if spec_format == 1:
            tool["fixed"] = _LATER_DEFAULTS.get(tool.get("operation"), {}) | tool.get("fixed", {})
        if "sql" in tool and "timezone" in surface:
            tool["sql"]["timezone"] = surface["timezone"]
        if tool.get("effect", "read") != "read":
            _take_one_feature(tool)


def audience(result: dict[str, Any], callers: str | None) -> str | None:
    """An early result has none. It holds no place, only a query that runs in the caller's scope."""
    return callers if result["format"] >= 3 else None


def _take_one_feature(declared: dict[str, Any]) -> None:
    if declared.get("role") == "ref" or REFERENCE in declared.get("geometries", ()):
        declared["many"] = False
    inside = [*declared.get("parameters", ()), *declared.get("any_of", ()), declared.get("items")]
    for inner in filter(None, inside):
        _take_one_feature(inner)
