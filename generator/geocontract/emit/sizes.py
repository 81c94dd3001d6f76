"""Keeps the schema of a built-in tool small, however many layers and fields there are."""

from collections.abc import Iterator
from dataclasses import replace

from geocontract.contract.parameters import Parameter
from geocontract.contract.surface import Surface, Tool
from geocontract.emit import schema
from geocontract.emit.describe import Describer
from geocontract.emit.dialect import CANONICAL, Dialect
from geocontract.emit.templates import compact
from geocontract.spec import operations

SCHEMA_BYTES = 4800
"""With a margin under the size at which Codex strips the description of every parameter."""


def limited(tool: Tool, surface: Surface, dialect: Dialect, describer: Describer) -> schema.Schema:
    """The fullest schema that fits, or else the shortest. The validator still knows every name."""
    for version in [tool] if dialect is CANONICAL else _versions(tool, surface):
        arguments = schema.for_tool(version, dialect, describer)
        if len(compact(arguments).encode()) <= SCHEMA_BYTES:
            break
    return arguments


def _versions(tool: Tool, surface: Surface) -> Iterator[Tool]:
    """The tool; then without the names of fields; then without those of layers too."""
    yield tool
    if not tool.operation or not (lister := _lister(surface)):
        return
    roles = operations.roles(tool.operation)
    for role in ("field", "layer"):
        paths = {path for path in roles if roles[path] == role}
        pointer = f"{lister} lists the {role}s."
        members = (_unlisted(each, each.name, paths, pointer) for each in tool.parameters)
        yield (tool := replace(tool, parameters=tuple(members)))


def _lister(surface: Surface) -> str | None:
    """A tool that tells of every layer and its fields."""
    for tool in surface.offered:
        layer = tool.arguments.members.get("layer")
        if tool.operation == "describe" and layer and len(layer.values) == len(surface.layers):
            return tool.name
    return None


def _unlisted(parameter: Parameter, path: str, paths: set[str], pointer: str) -> Parameter:
    if path in paths and parameter.values:
        description = f"{parameter.description} {pointer}".strip()
        return replace(parameter, values=(), description=description)
    if parameter.items:
        return replace(parameter, items=_unlisted(parameter.items, f"{path}[]", paths, pointer))
    members = [_unlisted(m, f"{path}.{m.name}", paths, pointer) for m in parameter.parameters]
    return replace(parameter, parameters=tuple(members)) if members else parameter
