"""The one path that every call takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from geocontract.contract import wording
from geocontract.contract.notes import Note
from geocontract.contract.surface import Surface, Tool
from geocontract.declarations.call_checks import Checks
from geocontract.declarations.registry import declaration_of
from geocontract.errors import rejection
from geocontract.validation import json_input, mismatches, parts, rules, stringified
from geocontract.validation.arguments import Arguments, from_json, to_json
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
            name: [p for p in tool.parameters if p.holds("geometry")]
            for name, tool in surface.tools.items()
        }
        # A model cannot hold each option of a union to its own fractions, or tell true from 1.
        self._walked = {
            name: tool.arguments
            for name, tool in surface.tools.items()
            if not tool.operation and tool.arguments.holds("union")
        }

    def validate(self, name: str, arguments: object, *, decode_stringified: bool = False) -> Call:
        surface, tool, verdict = self._surface, self._tool(name), Verdict()
        if isinstance(arguments, Arguments):
            arguments = to_json(arguments, defaults=False)
        # In text that parses, a built-in tool's own checks refuse all that is unclean but NUL.
        if isinstance(arguments, str) and tool.operation and "\\u0000" not in arguments:
            sent, is_clean = json_input.parse(arguments), True
        else:
            sent, is_clean = json_input.admit(arguments)
        if decode_stringified and is_clean:
            option_meant = declaration_of(tool).option_meant
            sent = stringified.decode(tool.arguments, sent, option_meant, verdict)
            is_clean = not isinstance(sent, dict) or json_input.admit(sent)[1]

        model = self._model(name, sent) if is_clean and isinstance(sent, dict) else None
        if model is None:
            json_input.is_clean(sent)  # Raises if the call is nested too deep to look into.
            mismatches.reject(tool.arguments, sent, "", surface.units, verdict)
            if not verdict.errors:
                verdict.reject("arguments", "wrong_type", "The tool's model refuses this call.")
        if isinstance(sent, dict):
            check_meaning(tool, surface, sent, verdict)
        verdict.raise_if_rejected()
        if tool.deprecated is not None:
            verdict.note("deprecated", f"{name} is deprecated: {wording.sentence(tool.deprecated)}")
        return Call(name, model, verdict.notes, surface.version)

    def as_model(self, name: str, arguments: Arguments) -> Arguments:
        """Arguments that a narrower surface has accepted, in this one's own class."""
        return from_json(self._models[name], to_json(arguments, defaults=False))

    def _model(self, name: str, sent: dict[str, Any]) -> Arguments | None:
        """None if the call breaks the schema, or the cap on vertices that no schema can state."""
        for member in self._spatial[name]:
            for _, expected, value in parts.of(member, sent.get(member.name), member.name):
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


def check_meaning(tool: Tool, surface: Surface, sent: dict[str, Any], verdict: Verdict) -> None:
    """What no schema can state: rules, refs, valid shapes and the fields of one layer."""
    valid = verdict.valid(tool.defaults | sent)
    rules.check(tool.arguments, sent, valid, verdict)
    declaration_of(tool).check(Checks(tool, surface, sent, valid, verdict))
