"""The surface that a spec would have had without the parts that are hidden from a caller."""

import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from functools import partial
from typing import Any

from geocontract.contract.layers import Layer
from geocontract.contract.parameters import Parameter, Rule
from geocontract.contract.scope import Hidden
from geocontract.contract.sql import Sql
from geocontract.contract.surface import Surface, Tool
from geocontract.declarations.registry import BUILT_IN
from geocontract.declarations.validator import check_meaning
from geocontract.spec import bounds, document, operations, resolve, scoped_layers, syntax, tools
from geocontract.spec.context import Context
from geocontract.spec.findings import Findings
from geocontract.validation import mismatches
from geocontract.validation.verdict import Verdict

_PROSE = ("description", "omitted", "deprecated", "hint", "note")


def without(hidden: Hidden, whole: Surface) -> Surface:
    """Raises `GeocontractError` if something cannot be hidden."""
    layers = scoped_layers.without(hidden, whole.layers)
    codes = [layer.epsg for layer in layers.values() if layer.epsg]
    frames = whole.frames if whole.lists_frames else resolve.default_frames(codes)
    surface = replace(whole, layers=layers, frames=frames)
    kept = [
        tool
        for tool in whole.tools.values()
        if tool.name not in hidden.tools and _can_run(tool, hidden, whole, surface)
    ]
    # The resolver reads only these keys to declare a built-in tool.
    names: dict[str, Any] = {"layers": layers, "regions": whole.regions}
    context = Context(
        spec=syntax.Spec.model_construct(**names),
        findings=Findings(document.parse(b"{}", "scope")),
        units=whole.units,
        bounds=bounds.defaults(whole.units) | whole.bounds,
        frames=frames,
        geometries=whole.geometries,
        tools={tool.name: _as_written(tool, layers) for tool in kept if tool.operation},
    )
    redeclared = (_redeclared(tool, whole, layers, context) for tool in kept)
    left = {tool.name: _with_valid_examples(tool, surface) for tool in redeclared}
    surface = replace(surface, tools=left)
    # A name such as `find` cannot be told from the word.
    gone = [name for name in whole.tools.keys() - left if not re.fullmatch(".[a-z]*", name)]
    return _unsaid(surface, re.compile(rf"\b({'|'.join(gone)})\b")) if gone else surface


def _can_run(tool: Tool, hidden: Hidden, whole: Surface, surface: Surface) -> bool:
    layers = surface.layers
    if tool.operation:
        return bool(_offered(tool, layers))
    if tool.sql and not _stays_in_scope(tool.sql, hidden, whole.layers, layers):
        return False
    inside = _with_frames(tool.arguments, surface.frames).parts
    refs = (each for each in tool.declared if each.role == "ref")
    if not all(ref.layer in layers if ref.layer else layers or not whole.layers for ref in refs):
        return False
    return all(_accepts(each, each.default, surface) for each in inside if each.default is not None)


def _stays_in_scope(
    sql: Sql, hidden: Hidden, declared: dict[str, Layer], layers: dict[str, Layer]
) -> bool:
    from geocontract.spec import sql_escapes  # Loads sqlglot.

    if not layers.keys() >= set(sql.layers):
        return False
    if (hidden.filtered or hidden.layers or hidden.fields) and any(sql_escapes.find(sql)):
        return False
    lost = {field for n in sql.layers for field in declared[n].fields.keys() - layers[n].fields}
    return not lost or (lost.isdisjoint(sql.words) and not sql_escapes.reads_by_position(sql))


def _choices(tool: Tool, role: str) -> list[str] | None:
    roles = operations.roles(str(tool.operation))
    return next(
        (list(map(str, p.enum)) for p in tool.parameters if roles.get(p.name) == role), None
    )


def _offered(tool: Tool, layers: dict[str, Layer]) -> list[str]:
    reads, named = BUILT_IN[str(tool.operation)].reads, _choices(tool, "layer") or layers
    return [name for name in named if name in layers and reads(layers[name])]


def _as_written(tool: Tool, layers: dict[str, Layer]) -> syntax.Tool:
    declared = operations.declaration(tool.operation)["parameters"]
    written = {
        "omit": [name for name in declared if name not in tool.arguments.members],
        "operation": tool.operation,
        "layers": _offered(tool, layers),
        "predicates": _choices(tool, "predicate"),
        "deprecated": tool.deprecated,
    }
    return syntax.Tool.model_validate(written)


def _redeclared(tool: Tool, whole: Surface, layers: dict[str, Layer], context: Context) -> Tool:
    if not tool.operation:
        return replace(tool, parameters=_with_frames(tool.arguments, context.frames).parameters)
    declare = partial(tools.resolve, tool.name, predicates=resolve.PREDICATES, context=context)
    fresh = declare(context.tools[tool.name], layers)
    # The author's rules still hold, and so does a description that is not the built-in one.
    narrow = replace(tool, parameters=_within(fresh.arguments, tool.arguments).parameters)
    if len(narrow.parameters) < len(tool.parameters):
        built_in = declare(_as_written(tool, whole.layers), whole.layers).description
        narrow = replace(narrow, description=tool.description.replace(built_in, fresh.description))
    rules = (_narrowed(rule, narrow.arguments.members) for rule in tool.rules)
    return replace(narrow, rules=tuple(filter(None, rules)))


def _within(fresh: Parameter, stored: Parameter) -> Parameter:
    """Without what the tool's model would refuse, as in a package of an earlier release."""
    members = (each for each in fresh.parameters if each.name in stored.members)
    return replace(
        fresh,
        values=tuple(c for c in fresh.values if not stored.values or c.value in stored.enum),
        items=fresh.items and stored.items and _within(fresh.items, stored.items),
        parameters=tuple(_within(each, stored.members[each.name]) for each in members),
    )


def _narrowed(rule: Rule, members: Mapping[str, Parameter]) -> Rule | None:
    """Without the values that are no longer offered. None if it can then never apply."""
    when = []
    for trigger in rule.when:
        offered = trigger.parameter in members and members[trigger.parameter].enum
        values = tuple(each for each in trigger.values if not offered or each in offered)
        if trigger.values and not values:
            return None
        when.append(replace(trigger, values=values))
    return replace(rule, when=tuple(when))


def _with_frames(parameter: Parameter, frames: tuple[int, ...]) -> Parameter:
    inner = parameter.mapped(lambda each: _with_frames(each, frames))
    return replace(inner, frames=frames) if parameter.frames else inner


def _with_valid_examples(tool: Tool, surface: Surface) -> Tool:
    """An example of the author's that names something hidden gives way to a made-up one."""

    def checked(parameter: Parameter) -> Parameter:
        if parameter.example is not None and not _accepts(parameter, parameter.example, surface):
            parameter = replace(parameter, example=None)
        return parameter.mapped(checked)

    every = (field for layer in surface.layers.values() for field in layer.fields.values())
    withheld = {field.name for field in every if field.withholds_values}
    conditions = tool.example.get("where", ()) if tool.operation and tool.example else ()
    if not _is_valid(tool, tool.example, surface) or withheld & {c["field"] for c in conditions}:
        tool = replace(tool, example=None)
    return replace(tool, parameters=tool.arguments.mapped(checked).parameters)


def _accepts(parameter: Parameter, value: Any, surface: Surface) -> bool:
    return _is_valid(Tool(name="alone", parameters=(parameter,)), {parameter.name: value}, surface)


def _is_valid(tool: Tool, arguments: Any, surface: Surface) -> bool:
    if not mismatches.fits(tool.arguments, arguments):
        return False
    check_meaning(tool, surface, arguments, verdict := Verdict())
    return not verdict.errors


def _unsaid(part: Any, names: re.Pattern[str], key: str = "") -> Any:
    """Any part of a surface, without the sentences that would send a model to one of `names`."""
    if isinstance(part, str) and key in _PROSE and names.search(part):
        return " ".join(said for said in re.split(r"(?<=[.!?])\s+", part) if not names.search(said))
    if isinstance(part, tuple):
        return tuple(_unsaid(each, names) for each in part)
    if isinstance(part, dict):
        return {name: _unsaid(each, names) for name, each in part.items()}
    if is_dataclass(part) and not isinstance(part, type):
        inside = {f.name: _unsaid(getattr(part, f.name), names, f.name) for f in fields(part)}
        return replace(part, **inside)
    return part
