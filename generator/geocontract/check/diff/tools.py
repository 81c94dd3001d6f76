"""Compares two tools of the same name."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from geocontract.check.diff import change, parameters, queries, services
from geocontract.check.diff.change import Location
from geocontract.check.rules import severity
from geocontract.contract.parameters import Choice, Parameter
from geocontract.contract.surface import Tool
from geocontract.spec import operations
from geocontract.spec.diagnostics import Diagnostic

# What a change from the new result to the old one means, by its rule or else its severity.
_AS_RESULT = {
    "parameter-removed": ("result-extended", "the key was added"),
    "parameter-added": ("result-changed", "the key was removed"),
    "parameter-required": ("result-changed", "the key was removed, or may now be absent"),
    "wording-changed": ("wording-changed", "the wording changed"),
    "order-changed": ("order-changed", "the order changed"),
    "breaking": ("result-changed", "it may hold a value that it could not"),
    "answers": ("result-changed", "it has another unit, default or meaning"),
    "prompt": ("result-extended", "it is declared more narrowly"),
}


def compare(old: Tool, new: Tool, where: Location, layers: Collection[str]) -> Iterator[Diagnostic]:
    """`layers` are those that both surfaces have."""
    if old.operation != new.operation:
        message = change.went("the operation", old.operation, new.operation)
        yield where.change("tool-removed", message)
        return
    for key in ("effect", "idempotent", "open_world"):
        if (was := getattr(old, key)) != (now := getattr(new, key)):
            yield where.change("effect-changed", change.went(f"`{key}`", was, now))
    yield from change.words("`deferred` mark", old.deferred, new.deferred, where)
    yield from change.words("title", old.title, new.title, where)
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
    yield from _result(old.returns, new.returns, where.inside("returns"))
    yield from queries.compare(old.sql, new.sql, where)
    yield from services.compare(old.http, new.http, where.inside("http"))


def _result(old: Parameter | None, new: Parameter | None, where: Location) -> Iterator[Diagnostic]:
    if old and new:
        # A caller reads a result, so what hurts is a new result that the old declaration refuses.
        for found in parameters.compare(new, old, where):
            rule, message = _AS_RESULT.get(found.rule) or _AS_RESULT[severity(found)]
            yield replace(found, rule=rule, message=message)
    elif old:
        yield where.change("result-changed", "the result is no longer declared")
    elif new:
        yield where.change("result-extended", "the result is now declared")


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
