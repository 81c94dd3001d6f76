"""Compares two tools of the same name."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from geocontract.check.diff import change, combinations, parameters
from geocontract.check.diff.change import Location
from geocontract.contract.parameters import Choice, Parameter
from geocontract.contract.surface import Tool
from geocontract.spec import operations
from geocontract.spec.diagnostics import Diagnostic


def compare(old: Tool, new: Tool, where: Location, layers: Collection[str]) -> Iterator[Diagnostic]:
    """`layers` are those that both surfaces have."""
    if old.operation != new.operation:
        message = change.went("the operation", old.operation, new.operation)
        yield where.change("tool-removed", message)
        return
    if old.effect != new.effect:
        yield where.change("effect-changed", change.went("the effect", old.effect, new.effect))
    if (old.deprecated is None) != (new.deprecated is None):
        now = "offered again" if new.deprecated is None else "deprecated; its calls still run"
        yield where.change("tool-deprecated", f"it is {now}")
    else:
        yield from change.words("advice in `deprecated`", old.deprecated, new.deprecated, where)
    yield from change.words("description", old.description, new.description, where)
    yield from change.words("example", old.example, new.example, where)

    before, after = old.arguments, new.arguments
    if old.operation:
        roles = operations.roles(old.operation)
        before, after = (_chosen(each, "", roles, layers) for each in (before, after))
    yield from parameters.members(before, after, where)
    for name, value in old.fixed.items():
        if (default := (new.fixed | new.defaults).get(name)) != value:
            message = change.went("its value when left out", value, default)
            yield where.inside(name).change("default-changed", message)
    tightened = list(combinations.tightened(old, new, where))
    yield from tightened
    if old.rules != new.rules and not tightened:
        message = "the rules changed, and allow every call that they did"
        yield where.inside("rules").change("rule-changed", message)


def _chosen(
    parameter: Parameter, path: str, roles: dict[str, str], layers: Collection[str]
) -> Parameter:
    """A built-in parameter without its wording, or what follows from the layers."""
    values = tuple(map(Choice, parameter.enum))
    if roles.get(path) == "field":
        parameter = Parameter(name=parameter.name, type="string", omitted=parameter.omitted)
        values = ()
    elif roles.get(path) == "layer":
        # The blank keeps this an enumeration even if no layer is left.
        values = (Choice(""), *(Choice(name) for name in layers if name in parameter.enum))
    inner = {f"{path}.{member.name}".lstrip("."): member for member in parameter.parameters}
    return replace(
        parameter,
        description="",
        omitted=parameter.omitted and "as the tool says",
        values=values,
        items=parameter.items and _chosen(parameter.items, f"{path}[]", roles, layers),
        parameters=tuple(_chosen(member, at, roles, layers) for at, member in inner.items()),
    )
