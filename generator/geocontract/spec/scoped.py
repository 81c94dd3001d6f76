"""The surface that a spec would have had without the parts that are hidden from a caller."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from geocontract.contract.layers import Layer
from geocontract.contract.parameters import Parameter, Rule
from geocontract.contract.scope import Hidden
from geocontract.contract.surface import Surface, Tool
from geocontract.spec import bounds, document, operations, resolve, syntax, tools
from geocontract.spec.context import Context
from geocontract.spec.findings import Findings
from geocontract.spec.resolve import Resolved


def without(hidden: Hidden, surface: Surface) -> Resolved:
    layers = _layers(hidden, surface)
    kept = [
        tool
        for tool in surface.tools.values()
        if tool.name not in hidden.tools and _can_run(tool, surface.layers, layers)
    ]
    # The resolver reads only these keys to declare a built-in tool.
    names: dict[str, Any] = {
        "layers": dict.fromkeys(layers),
        "regions": dict.fromkeys(surface.regions),
    }
    spec = syntax.Spec.model_construct(format=surface.format, **names)
    codes = [layer.epsg for layer in layers.values() if layer.epsg]
    context = Context(
        spec=spec,
        findings=Findings(document.parse(b"{}", "scope")),
        units=surface.units,
        bounds=bounds.defaults(surface.units) | surface.bounds,
        frames=surface.frames if surface.lists_frames else resolve.default_frames(codes),
        geometries=surface.geometries,
        tools={tool.name: _as_written(tool, layers) for tool in kept if tool.operation},
    )
    fitted = {tool.name: _fitted(tool, layers, context) for tool in kept}
    narrowed = replace(surface, layers=layers, frames=context.frames, tools=fitted)
    return Resolved(narrowed, context.findings, spec, frozenset())


def _layers(hidden: Hidden, surface: Surface) -> dict[str, Layer]:
    layers = {}
    for name, layer in surface.layers.items():
        # Rows that are located by hidden features are hidden with them.
        if not hidden.layers & {name, layer.located_by and layer.located_by.layer}:
            fields = {
                n: field for n, field in layer.fields.items() if (name, n) not in hidden.fields
            }
            label = layer.label if layer.label in fields else None
            layers[name] = replace(layer, fields=fields, label=label)
    return layers


def _can_run(tool: Tool, declared: dict[str, Layer], layers: dict[str, Layer]) -> bool:
    if tool.operation:
        return bool(_offered(tool, layers))
    if tool.sql and not tool.sql.can_run(declared, layers):
        return False
    declarations = [*tool.parameters, *filter(None, [tool.returns])]
    whole = replace(tool.arguments, parameters=tuple(declarations))
    refs = [each for _, each in whole.walk() if each.role == "ref"]
    return all(each.layer in layers if each.layer else layers or not declared for each in refs)


def _choices(tool: Tool, role: str) -> list[str] | None:
    roles = operations.roles(str(tool.operation))
    return next(
        (list(map(str, p.enum)) for p in tool.parameters if roles.get(p.name) == role), None
    )


def _offered(tool: Tool, layers: dict[str, Layer]) -> list[str]:
    return [name for name in _choices(tool, "layer") or layers if name in layers]


def _as_written(tool: Tool, layers: dict[str, Layer]) -> syntax.Tool:
    written = {
        "operation": tool.operation,
        "layers": _offered(tool, layers),
        "predicates": _choices(tool, "predicate"),
        "deprecated": tool.deprecated,
    }
    return syntax.Tool.model_validate(written)


def _fitted(tool: Tool, layers: dict[str, Layer], context: Context) -> Tool:
    if not tool.operation:
        return replace(tool, parameters=_with_frames(tool.arguments, context.frames).parameters)
    fresh = tools.resolve(tool.name, context.tools[tool.name], layers, resolve.PREDICATES, context)
    # The author's `omit`, description and rules still hold.
    parameters = tuple(each for each in fresh.parameters if each.name in tool.arguments.members)
    fitted = replace(tool, parameters=parameters)
    rules = (_narrowed(rule, fitted.arguments.members) for rule in tool.rules)
    return replace(fitted, rules=tuple(filter(None, rules)))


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
