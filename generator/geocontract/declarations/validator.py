"""The one path that every call takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from pydantic import BaseModel, ValidationError

from geocontract.contract import wording
from geocontract.contract.layers import Layer
from geocontract.contract.notes import Note
from geocontract.contract.surface import Surface, Tool
from geocontract.declarations import references
from geocontract.declarations.call_checks import Checks
from geocontract.declarations.registry import declaration_of
from geocontract.errors import rejection
from geocontract.validation import check_tables, json_input, mismatches, parts, rules, stringified
from geocontract.validation.arguments import from_json, to_json
from geocontract.validation.checker import ITSELF, Check, Ref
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
    def __init__(
        self, surface: Surface, models: Mapping[str, type[BaseModel]], *, is_narrowed: bool = False
    ) -> None:
        self._surface = surface
        self._models = models
        self._spatial = {
            name: [p for p in tool.parameters if p.holds("geometry")]
            for name, tool in surface.tools.items()
        }
        # In a union, a model cannot always tell true from a listed 1.
        self._walked = {
            name: tool.arguments
            for name, tool in surface.tools.items()
            if is_narrowed or (not tool.operation and tool.arguments.holds("union"))
        }

    def narrowed(self, surface: Surface) -> "Validator":
        """For a part of this one's surface. Its calls still hold the whole surface's models."""
        return Validator(surface, self._models, is_narrowed=True)

    def validate(self, name: str, arguments: object, *, decode_stringified: bool = False) -> Call:
        surface, tool, verdict = self._surface, self._tool(name), Verdict()
        if isinstance(arguments, BaseModel):
            arguments = to_json(arguments, defaults=False)
        # In text that parses, a built-in tool's own checks refuse all that is unclean but NUL.
        if isinstance(arguments, str) and tool.operation and "\\u0000" not in arguments:
            sent, is_clean = json_input.parse(arguments), True
        else:
            sent, is_clean = json_input.admit(arguments)
        if decode_stringified and is_clean:
            is_built_in = bool(tool.operation)
            sent = stringified.decode(tool.arguments, sent, verdict, is_built_in=is_built_in)
            is_clean = not isinstance(sent, dict) or json_input.admit(sent)[1]

        model = self._model(name, sent) if is_clean and isinstance(sent, dict) else None
        if model is None:
            json_input.is_clean(sent)  # Raises if the call is nested too deep to look into.
            mismatches.reject(tool.arguments, sent, "", surface.units, verdict)
        if isinstance(sent, dict):
            check_meaning(tool, surface, sent, verdict)
        verdict.raise_if_rejected()
        if model is None:
            raise rejection("arguments", "wrong_type", "The tool's model refuses this call.")
        if tool.deprecated is not None:
            verdict.note("deprecated", f"{name} is deprecated: {wording.sentence(tool.deprecated)}")
        return Call(name, model, verdict.notes, surface.version)

    def _model(self, name: str, sent: dict[str, Any]) -> BaseModel | None:
        """None if the call breaks the schema, or the cap on vertices that no schema can state."""
        for member in self._spatial[name]:
            if (given := sent.get(member.name)) is None or _is_point(given):
                continue
            for _, expected, value in parts.of(member, given, member.name):
                if expected.branch_for(value) and mismatches.too_many_vertices(expected, value):
                    return None
        if name in self._walked and not mismatches.fits(self._walked[name], sent):
            return None
        try:
            return from_json(self._models[name], sent)
        except ValidationError:
            return None

    def _tool(self, name: object) -> Tool:
        if isinstance(name, str) and name in self._surface.tools:
            return self._surface.tools[name]
        offered = [tool.name for tool in self._surface.offered]
        advice = f"Call {wording.choices(offered)}." if offered else "None is offered."
        raise rejection("tool", "unknown_tool", f"No such tool. {advice}")


def _is_point(value: Any) -> bool:
    return type(value) is dict and value.get("type") == "Point" and "coordinates" in value


def check_meaning(tool: Tool, surface: Surface, sent: dict[str, Any], verdict: Verdict) -> None:
    """What no schema can state: rules, refs, valid shapes and the fields of one layer."""
    call = Checks(tool, surface, sent, verdict)
    call.run(_table(tool, surface))
    call.valid = verdict.valid(tool.defaults | sent)
    if tool.rules:
        rules.add_notes(tool.arguments, call.valid, verdict)
    declaration_of(tool).check(call)


def check_with_results(
    tool: Tool, surface: Surface, arguments: dict[str, Any], results: Mapping[str, Layer]
) -> None:
    """Check a valid call again, given by its path the layer of each result. Raises if rejected."""
    call = Checks(tool, surface, arguments, verdict := Verdict())
    call.results = results
    # Not the spec's rules, which would take the defaults among `arguments` for sent.
    call.run(_table(tool, surface)[len(list(rules.checks(tool.arguments))) :])
    for ref in references.refs_in(tool, arguments, surface):
        call.run_at(ref.path, {ITSELF: ref.text}, [Ref(ITSELF, is_place=ref.is_place)])
    verdict.raise_if_rejected()


def _table(tool: Tool, surface: Surface) -> list[Check]:
    # The tool is kept too, so that no other can get its id.
    if id(tool) not in surface.memo:
        surface.memo[id(tool)] = tool, check_tables.of_tool(tool, surface)
    return cast("list[Check]", surface.memo[id(tool)][1])
