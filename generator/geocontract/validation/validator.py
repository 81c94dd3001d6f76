"""The one path that every call takes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from geocontract.contract import wording
from geocontract.contract.notes import Note
from geocontract.contract.parameters import REFERENCE, Parameter, count_positions
from geocontract.contract.surface import Surface, Tool
from geocontract.errors import rejection
from geocontract.operations.checks import Checks
from geocontract.operations.registry import operation_of
from geocontract.validation import json_input, messages, rules, stringified
from geocontract.validation.arguments import Arguments
from geocontract.validation.verdict import Verdict


@dataclass(frozen=True)
class Call:
    """A call that keeps the contract."""

    tool: str
    arguments: Any
    """An instance of the tool's generated model."""
    notes: list[Note]
    schema_version: str


class Validator:
    def __init__(self, surface: Surface, models: Mapping[str, type[Arguments]]) -> None:
        self._surface = surface
        self._models = models
        self._spatial = {
            name: [p for p in tool.parameters if _holds_geometry(p)]
            for name, tool in surface.tools.items()
        }

    def validate(self, name: str, arguments: object, *, decode_stringified: bool = False) -> Call:
        surface, tool, verdict = self._surface, self._tool(name), Verdict()
        operation = operation_of(tool)
        sent, strays = json_input.admit(arguments)
        if decode_stringified and not strays:
            decoded = stringified.decode(tool.arguments, sent, operation.option_meant, verdict)
            sent, strays = json_input.admit_value(decoded)
        if not isinstance(sent, dict):
            messages.blame(tool.arguments, sent, "arguments", surface.units, verdict)
            verdict.raise_if_rejected()
        shapes = [
            found for p in self._spatial[name] for found in _geometries(p, sent.get(p.name), p.name)
        ]
        for path, parameter, shape in shapes:
            _cap_vertices(path, parameter, shape, verdict)

        try:
            model = self._models[name].model_validate(sent)
        except ValidationError as error:
            details = error.errors(include_url=False, include_context=False, include_input=False)
            strays += [detail["loc"] for detail in details]
        if strays:
            messages.explain(strays, tool.arguments, sent, surface.units, verdict)

        trusted = verdict.trusted(tool.defaults | sent)
        rules.check(tool, sent, trusted, verdict)
        operation.check(Checks(tool, surface, sent, trusted, shapes, verdict))
        verdict.raise_if_rejected()
        if tool.deprecated is not None:
            verdict.note("deprecated", f"{name} is deprecated: {wording.sentence(tool.deprecated)}")
        return Call(name, model, verdict.notes, surface.version)

    def _tool(self, name: object) -> Tool:
        if isinstance(name, str) and name in self._surface.tools:
            return self._surface.tools[name]
        offered = wording.choices(tool.name for tool in self._surface.offered)
        raise rejection("tool", "unknown_tool", f"No such tool. Call {offered}.")


def _holds_geometry(parameter: Parameter) -> bool:
    return parameter.type == "geometry" or any(p.type == "geometry" for _, p in parameter.walk())


def _geometries(
    parameter: Parameter, value: Any, path: str
) -> Iterator[tuple[str, Parameter, dict[str, Any]]]:
    if (branch := parameter.branch_for(value)) and branch.name != REFERENCE:
        yield path, parameter, value
    elif parameter.items and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _geometries(parameter.items, item, f"{path}[{index}]")
    elif isinstance(value, dict):
        for member in parameter.parameters:
            yield from _geometries(member, value.get(member.name), f"{path}.{member.name}")


def _cap_vertices(path: str, parameter: Parameter, shape: dict[str, Any], verdict: Verdict) -> None:
    count = count_positions(shape)
    if parameter.max_vertices is not None and count > parameter.max_vertices:
        most = wording.count(None, parameter.max_vertices, "position")
        message = f"Too many vertices: {count}. Give {most}; simplify the shape."
        verdict.reject(f"{path}.coordinates", "bad_length", message)
