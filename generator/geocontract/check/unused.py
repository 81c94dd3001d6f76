"""Warnings about what a spec declares and no tool uses."""

from collections.abc import Iterator

from geocontract.check.rules import quote
from geocontract.contract.parameters import REFERENCE
from geocontract.contract.surface import Surface, Tool
from geocontract.spec import naming, operations
from geocontract.spec.diagnostics import Diagnostic
from geocontract.spec.resolve import Resolved


def check(resolved: Resolved) -> Iterator[Diagnostic]:
    surface, written = resolved.surface, resolved.written
    # What a broken tool or layer would have used is not known.
    if any(resolved.findings.damaged((key,)) for key in ("tools", "layers", "bounds", "types")):
        return
    yield from _unread(surface)
    for name in written.bounds.keys() - resolved.used_bounds:
        message = f"no parameter or description uses {quote(name)}; remove it, or check its name"
        yield Diagnostic(("bounds", name), "unused-bound", message)
    called = {tool.http.service.name for tool in surface.tools.values() if tool.http}
    for name in written.services.keys() - called:
        yield Diagnostic(("services", name), "unused-service", f"no tool calls {quote(name)}")
    parameters = [p for tool in surface.tools.values() for p in tool.declared]
    fields = [field for layer in surface.layers.values() for field in layer.fields.values()]
    types = {p.type_name for p in parameters} | {each.type for each in written.types.values()}
    types |= {field.type_name for field in fields}
    for name in written.types.keys() - types:
        message = f"no parameter or field has the type {quote(name)}; remove it, or check its name"
        yield Diagnostic(("types", name), "unused-type", message)
    used = {p.unit for p in parameters} | {field.unit for field in fields}
    names = [p.name for p in parameters] + [field.name for field in fields]
    for unit in written.units.custom.keys() - used:
        ending = next((name for name in names if naming.suffix(name, [unit])), None)
        fix = f"set it on {quote(ending)}" if ending else "remove it"
        message = f"no parameter or field has the unit {quote(unit)}; {fix}"
        yield Diagnostic(("units", "custom", unit), "unused-unit", message)


def _unread(surface: Surface) -> Iterator[Diagnostic]:
    read = {name for tool in surface.tools.values() for name in _layers_read(tool, surface)}
    if surface.layers and not read:
        message = (
            "no tool reads the layers, since `tools` replaces the built-in tools; "
            "list those that you want, such as `find_features: {operation: find}`"
        )
        yield Diagnostic(("tools",), "unused-layer", message)
        return
    read |= {layer.located_by.layer for layer in surface.layers.values() if layer.located_by}
    for name in surface.layers.keys() - read:
        message = f"no tool reads {quote(name)}; add it to the `layers` of one, or remove it"
        yield Diagnostic(("layers", name), "unused-layer", message)


def _layers_read(tool: Tool, surface: Surface) -> Iterator[str]:
    roles = operations.roles(tool.operation) if tool.operation else {}
    yield from tool.sql.layers if tool.sql else ()
    for path, parameter in tool.arguments.walk():
        role = roles.get(path, parameter.role)
        if role == "layer":
            yield from map(str, parameter.enum)
        elif role in ("place", "ref") or REFERENCE in parameter.geometries:
            # It may be a ref to any layer, whichever `layers` its tool offers.
            yield from [parameter.layer] if parameter.layer else surface.layers
