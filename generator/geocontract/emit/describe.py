"""Gathers the facts that a description states. The templates put them in sentences."""

from collections.abc import Collection
from typing import Any

from geocontract.contract.parameters import Parameter
from geocontract.contract.surface import Tool, Units
from geocontract.emit.templates import Templates
from geocontract.validation import expectations
from geocontract.validation.formats import FORMATS


class Describer:
    """Words the parameters of one tool."""

    def __init__(self, tool: Tool, units: Units, templates: Templates) -> None:
        self._tool = tool
        self._units = units
        self._templates = templates
        self._said: dict[Any, str] = {}

    def parameter(
        self, parameter: Parameter, dropped: Collection[str] = (), *, null_for_omitted: bool = False
    ) -> str:
        """`dropped` names the keywords that the schema could not carry."""
        # A built-in tool's caps on text only guard the server, so they are said only if dropped.
        lengths = self._tool.operation is None or "maxLength" in dropped
        key = id(parameter), lengths, null_for_omitted and not parameter.required
        if key not in self._said:
            self._said[key] = self._render(parameter, lengths, null_for_omitted)
        return self._said[key]

    def with_contents(self, parameter: Parameter) -> str:
        """A description that stands alone, for when the schemas inside it may never arrive."""
        parts = [self.parameter(parameter, ["maxLength"])]
        for path, inner in parameter.walk(parameter.name):
            optional = "" if inner.required else "optional, "
            kind = expectations.kind(inner, self._units)
            words = [inner.description, self._omission(inner)]
            parts.append(" ".join([f"{path}: {optional}{kind}.", *filter(None, words)]))
        return " ".join(parts)

    def _omission(self, parameter: Parameter) -> str:
        bare = Parameter(
            name="", type="boolean", default=parameter.default, omitted=parameter.omitted
        )
        return self._render(bare, False, False)

    def _render(self, parameter: Parameter, lengths: bool, null_for_omitted: bool) -> str:
        own = self._tool.arguments.members.get(parameter.name) is parameter
        name = parameter.name
        rules = [
            {"rule": rule, "when": expectations.when(rule)}
            for rule in self._tool.rules
            if own
            and (
                name in (*rule.require, *rule.forbid, *rule.exactly_one_of, *rule.at_most_one_of)
                or (rule.note and rule.when and rule.when[0].parameter == name)
            )
        ]
        text = self._templates.text(
            "descriptions/parameter.txt.jinja",
            parameter=parameter,
            quantity=expectations.quantity(parameter, self._units),
            format=FORMATS[parameter.format].words if parameter.format else None,
            rules=rules,
            lengths=lengths,
            null_for_omitted=null_for_omitted,
        )
        return one_line(text)


def one_line(text: str) -> str:
    return " ".join(filter(None, map(str.strip, text.split("\n"))))
