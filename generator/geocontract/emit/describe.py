"""Gathers the facts that a description states. The templates put them in sentences."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from geocontract.contract import refs
from geocontract.contract.parameters import UNSET, Parameter
from geocontract.contract.surface import Surface, Tool
from geocontract.emit.templates import Templates
from geocontract.validation import expectations
from geocontract.validation.formats import FORMATS

_CAPS = {"maxLength", "maxItems", "maximum", "exclusiveMinimum"}
_FLATTENED = ("maxLength", "anyOf")


class Describer:
    """Words the parameters of one tool, and its result."""

    def __init__(self, tool: Tool, surface: Surface, templates: Templates) -> None:
        self.tool = tool
        forms = refs.forms(surface.regions, has_layers=bool(surface.layers))
        # A built-in tool says this in its own words.
        self._refs = None if tool.operation else forms
        self._units = surface.units
        self._templates = templates
        # Each text is kept beside its parameter, so that no other parameter can get that id.
        self._said: dict[Any, tuple[Parameter, str]] = {}
        self._returned = set(map(id, tool.returned))
        self._rules = {id(p): each.rules for each in tool.declared for p in each.parameters}

    def parameter(
        self, parameter: Parameter, dropped: Collection[str] = (), *, null_for_omitted: bool = False
    ) -> str:
        """`dropped` names the keywords that the schema could not carry."""
        # A built-in tool's own caps only guard the server, so they are said only if dropped.
        caps = self.tool.operation is None or not _CAPS.isdisjoint(dropped)
        brief = "anyOf" not in dropped
        key = id(parameter), caps, brief, null_for_omitted and not parameter.required
        if key not in self._said:
            text = self._render(parameter, self._rules_of(parameter), caps, null_for_omitted, brief)
            self._said[key] = parameter, text
        return self._said[key][1]

    def with_contents(self, parameter: Parameter) -> str:
        """A description that stands alone, for when the schemas inside it may never arrive."""
        parts = [self.parameter(parameter, _FLATTENED)]
        if parameter.any_of:
            parts.append(f"Give {expectations.kind(parameter, self._units)}.")
        for path, inner in worth_listing(parameter, parameter.name):
            if inner.role or inner.geometries:
                parts.append(f"{path}: {self.parameter(inner, _FLATTENED)}")
                continue
            optional = "" if inner.required else "optional, "
            parts += [
                f"{path}: {optional}{expectations.kind(inner, self._units)}.",
                inner.description,
            ]
            # What is left to say is when to give it, and what it means to leave it out.
            bare = Parameter(
                name=inner.name, type="boolean", default=inner.default, omitted=inner.omitted
            )
            parts.append(self._render(bare, self._rules_of(inner), False, False, False))
        return " ".join(filter(None, parts))

    def _rules_of(self, parameter: Parameter) -> list[dict[str, Any]]:
        name = parameter.name
        return [
            {"rule": rule, "when": expectations.when(rule)}
            for rule in self._rules.get(id(parameter), ())
            if name in (*rule.require, *rule.forbid, *rule.exactly_one_of, *rule.at_most_one_of)
            or (rule.note and rule.when and rule.when[0].parameter == name)
        ]

    def _render(
        self, parameter: Parameter, rules: list[Any], caps: bool, nulls: bool, brief: bool
    ) -> str:
        text = self._templates.text(
            "descriptions/parameter.txt.jinja",
            parameter=parameter,
            quantity=(caps or parameter.bound) and expectations.quantity(parameter, self._units),
            format=FORMATS[parameter.format].words if parameter.format else None,
            rules=rules,
            refs=self._refs,
            caps=caps,
            verb="It is" if id(parameter) in self._returned else "Give",
            brief=brief,
            omitted=None if parameter.omitted == UNSET else parameter.omitted,
            null_for_omitted=nulls,
        )
        return one_line(text)


def worth_listing(parent: Parameter, at: str = "") -> Iterator[tuple[str, Parameter]]:
    """What lies inside `parent`, but for plain options, which their union's own line covers."""
    for path, inner in parent.walk(at):
        if not re.search(r"\|[^.]*$", path) or inner.description or inner.role or inner.geometries:
            yield re.sub(r"\|(\d+)", lambda found: f" (form {int(found[1]) + 1})", path), inner


def one_line(text: str) -> str:
    return " ".join(filter(None, map(str.strip, text.split("\n"))))
