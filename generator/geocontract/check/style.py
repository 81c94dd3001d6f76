"""Warnings about tools that are valid but hard for a model to use well."""

import re
from collections.abc import Iterator

from geocontract.check import english, similar_tools
from geocontract.check.outline import Entry, Outline
from geocontract.check.rules import quote
from geocontract.contract.parameters import Parameter
from geocontract.spec.diagnostics import Diagnostic, KeyPath
from geocontract.spec.syntax import Lint

_GEOMETRY_NAME = re.compile(
    r"(^|_)(geom|geometry|geometrie|e?wkt|wkb|geo_?json|bbox|bounding_box|polygon|polyline"
    r"|line_?string|coordinate|coord|lat_?(lon|lng|long)|(lon|lng)_?lat)s?(_(text|str|string))?$"
)
_GEOMETRY_TEXT = re.compile(
    r"\b(E?WKT|GeoJSON|well-known text|bounding box|lat(itude)?, ?(lng|lon(g(itude)?)?)"
    r"|(lng|lon(g(itude)?)?), ?lat(itude)?)\b|\b(?-i:(MULTI)?(POINT|LINESTRING|POLYGON)) ?\("
    r"|^-?\d+\.\d+, ?-?\d+\.\d+",
    re.IGNORECASE,
)
_POINTS_ELSEWHERE = {"id", "ids", "ref", "name", "file", "path", "url", "uri", "format", "column"}
_CRS_NAME = re.compile(
    r"(^|_)(crs|srs|srid|epsg|wkid|spatial_ref(erence)?|coord(inate)?_system)(_(code|id|name))?$"
    r"|^(frame|projection)$"
)
_OUTPUT = {"out", "output", "target", "result", "to"}
_MODES = {"mode", "action", "operation", "op", "command", "subcommand"}
_JOBS = {"create", "add", "get", "read", "list", "search", "update", "edit", "delete", "remove"}


def check(tools: list[Outline], at: KeyPath, settings: Lint) -> Iterator[Diagnostic]:
    """`at` is where the list of tools stands."""
    count = sum(tool.operation != "describe" for tool in tools)
    if count > settings.max_tools:
        message = (
            f"{count} tools are offered, over the limit of {settings.max_tools}; "
            "merge some, or split them between agents"
        )
        yield Diagnostic(at, "too-many-tools", message)
    yield from similar_tools.check(tools, settings.max_overlap_percent)
    for tool in tools:
        yield from _tool(tool, settings)
        for entry in () if tool.operation else tool.entries:
            yield from _parameter(entry, tool, settings)


def _tool(tool: Outline, settings: Lint) -> Iterator[Diagnostic]:
    name = quote(tool.name)
    if not tool.description.strip():
        message = f"{name} has no description; say what it does, returns and does not do"
        yield Diagnostic(tool.at, "missing-description", message)
    yield from _length(name, tool.description, tool.at, settings)
    optional = {p.name for p in tool.parameters if not p.required}
    for rule, count, key, what in (
        ("too-many-parameters", len(tool.parameters), "max_parameters", "parameters"),
        ("too-many-optional", len(optional), "max_optional", "optional parameters"),
    ):
        limit = getattr(settings, key)
        # A built-in tool is held only to a limit that the author chose.
        if count > limit and (not tool.operation or key in settings.model_fields_set):
            message = f"{name} has {count} {what}, over the limit of {limit}"
            yield Diagnostic(tool.at, rule, f"{message}; drop those that `report` shows unused")
    free = optional - tool.demanded
    if tool.example and free and all(tool.example.get(key) is not None for key in free):
        message = f"the example of {name} fills every optional parameter; a model will do the same"
        yield Diagnostic(tool.example_at, "full-example", message)


def _parameter(entry: Entry, tool: Outline, settings: Lint) -> Iterator[Diagnostic]:
    parameter = entry.parameter
    name = f"{quote(entry.path)} of {quote(tool.name)}"
    # An inner key with listed values is described by those values.
    needs_words = entry.top or not (entry.is_part or parameter.values)
    if needs_words and not parameter.description.strip():
        yield Diagnostic(entry.at, "missing-description", f"{name} has no description; add one")
    yield from _length(name, parameter.description, entry.at, settings)
    if len(parameter.values) > settings.max_values:
        message = (
            f"{name} lists {len(parameter.values)} values, over the limit of "
            f"{settings.max_values}; take an id that another tool looks up"
        )
        yield Diagnostic(entry.at, "long-enum", message)
    if _is_geometry_text(parameter):
        message = f"{name} looks like a geometry in free text; use a spec's `type: geometry`"
        yield Diagnostic(entry.at, "geometry-as-text", message)
    if entry.top and _is_mode(parameter, tool):
        message = f"{name} seems to choose what the tool does; make a tool for each job"
        yield Diagnostic(entry.at, "mode-flag", message)
    if not parameter.required and _is_crs(parameter.name):
        message = f"{name} can be left out, so coordinates may be misread unnoticed; require it"
        yield Diagnostic(entry.at, "optional-frame", f"{message}, with no default")


def _length(name: str, description: str, at: KeyPath, settings: Lint) -> Iterator[Diagnostic]:
    if (count := len(english.sentences(description))) > settings.max_sentences:
        message = (
            f"the description of {name} has {count} sentences, "
            f"over the limit of {settings.max_sentences}"
        )
        yield Diagnostic((*at, "description"), "long-description", message)


def _is_geometry_text(parameter: Parameter) -> bool:
    words = english.words(parameter.name)
    if parameter.type != "string" or parameter.values or parameter.format or parameter.role:
        return False
    if _POINTS_ELSEWHERE & set(words[-1:]):
        return False
    samples = [text for text in (parameter.example, parameter.default) if isinstance(text, str)]
    shown = any(map(_GEOMETRY_TEXT.search, [parameter.description, *samples]))
    return shown or bool(_GEOMETRY_NAME.search("_".join(words)))


def _is_mode(parameter: Parameter, tool: Outline) -> bool:
    if parameter.name.lower() in _MODES and len(parameter.values) != 1:
        return True
    if len(_JOBS & {str(value).lower() for value in parameter.enum}) > 1:
        return True
    # Values that each bring their own parameters are separate tools under one name.
    brought = {
        frozenset(rule.require)
        for rule in tool.rules
        if rule.require and any(t.parameter == parameter.name and t.values for t in rule.when)
    }
    return len(brought) > 1 and not frozenset.intersection(*brought)


def _is_crs(name: str) -> bool:
    words = english.words(name)
    return bool(_CRS_NAME.search("_".join(words))) and not _OUTPUT & set(words)
