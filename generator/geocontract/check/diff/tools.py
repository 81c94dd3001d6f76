"""Compares two tools of the same name."""

from collections.abc import Collection
from dataclasses import replace

from geocontract.check.diff import parameters
from geocontract.check.diff.change import Changes, Location
from geocontract.check.rules import severity
from geocontract.contract.parameters import Choice, Parameter
from geocontract.contract.services import Http
from geocontract.contract.sql import Sql
from geocontract.contract.surface import Tool
from geocontract.spec import operations, sql_text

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


def compare(old: Tool, new: Tool, where: Location, layers: Collection[str]) -> Changes:
    """`layers` are those that both surfaces have."""
    if old.operation != new.operation:
        yield from where.value("tool-removed", "the operation", old.operation, new.operation)
        return
    for key in ("effect", "idempotent", "open_world"):
        yield from where.value("effect-changed", f"`{key}`", getattr(old, key), getattr(new, key))
    for key in ("title", "description", "example"):
        yield from where.words(key, getattr(old, key), getattr(new, key))
    yield from where.words("`deferred` mark", old.deferred, new.deferred)
    if (old.deprecated is None) != (new.deprecated is None):
        now = "offered again" if new.deprecated is None else "deprecated; its calls still run"
        yield where.change("tool-deprecated", f"it is {now}")
    else:
        yield from where.words("advice in `deprecated`", old.deprecated, new.deprecated)

    before, after = old.arguments, new.arguments
    if old.operation:
        roles = operations.roles(old.operation)
        before, after = (_chosen(each, "", roles, layers) for each in (before, after))
    yield from parameters.members(before, after, where)
    for name, value in old.fixed.items():
        what, default = "its value when left out", (new.fixed | new.defaults).get(name)
        yield from where.inside(name).value("default-changed", what, value, default)
    yield from _result(old.returns, new.returns, where.inside("returns"))
    yield from _query(old.sql, new.sql, where)
    yield from _request(old.http, new.http, where.inside("http"))


def _request(old: Http | None, new: Http | None, where: Location) -> Changes:
    if old and new:
        for key in ("method", "path", "query", "body", "pick"):
            if getattr(old, key) != getattr(new, key):
                yield where.inside(key).change("request-changed", f"its `{key}` changed")
        for key in ("url", "headers", "query"):
            if getattr(old.service, key) != getattr(new.service, key):
                yield where.inside("service").change("request-changed", f"it has another `{key}`")
    elif old or new:
        yield where.change("request-changed", f"it {'now' if new else 'no longer'} calls a service")


def _query(old: Sql | None, new: Sql | None, where: Location) -> Changes:
    if _meaning(old) != _meaning(new):
        what = "the query changed" if old and new else f"it is {'now' if new else 'no longer'} SQL"
        yield where.inside("sql").change("query-changed", what)
    if not (old and new):
        return
    returns = where.inside("returns")
    yield from returns.value("result-changed", "the layer", old.layer, new.layer)
    for name in old.columns | new.columns:
        at, was, now = returns.inside(name, "columns"), old.columns.get(name), new.columns.get(name)
        if was is None:
            yield at.change("result-extended", "the column was added")
        elif now is None:
            yield at.change("result-changed", "the column was removed")
        else:
            yield from at.value("result-changed", "its type", was.type, now.type)
            yield from at.value("result-changed", "its unit", was.unit, now.unit)
            yield from at.words("description", was.description, now.description)


def _meaning(sql: Sql | None) -> list[str]:
    """Comments, spacing and the case of words change nothing."""
    tokens = sql_text.tokens(sql.text) if sql else []
    return [t.text if set(t.text) & set("'\"$") else " ".join(t.word.split()) for t in tokens]


def _result(old: Parameter | None, new: Parameter | None, where: Location) -> Changes:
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
