"""Whether ids and keys are what a layer needs them to be: present, distinct and known."""

from collections.abc import Iterator
from dataclasses import replace

from geocontract.backends import checks
from geocontract.backends.checks import Facts, Problem, Rows
from geocontract.backends.postgis import query_planner
from geocontract.backends.postgis.column_sql import StoredColumn
from geocontract.backends.postgis.scopes import denied
from geocontract.backends.postgis.source import Source
from geocontract.backends.postgis.statement import all_of
from geocontract.backends.postgis.transaction import Transaction
from geocontract.contract.layers import Join, Layer

_SHOWN = 6


def require(transaction: Transaction, origin: Source, sampled: str) -> list[str]:
    """Fails on a fault. Gives the premises that none appears, where no constraint prevents it."""
    layer, relation, ids = origin.layer, origin.relation, origin.id("t")
    faults = dict(_repeats(transaction, origin))
    for select, holder in faults.items():
        checks.require(layer, checks.repeated_keys(holder, _counted(transaction, select)))
    premises, facts = [*faults], Facts()
    if origin.id_column and origin.id_column not in relation.filled:
        premises.append(f"SELECT FROM {origin.sql} t WHERE {ids.sql} IS NULL")
        facts.null_ids = Rows(transaction.value(f"SELECT EXISTS ({premises[-1]})"))
    is_told_apart = relation.has_row_ids or _is_constrained(origin, ids)
    if not (is_told_apart or query_planner.is_unique(transaction, origin.sql, ids.sql)):
        premises.append(_repeated(origin.sql, ids.sql))
        facts.repeated_ids = Rows(transaction.value(f"SELECT EXISTS ({premises[-1]})"))
    stored = replace(origin.tables.stored, crs=layer.crs)
    checks.require(layer, checks.judge_rows(layer, stored, facts))
    if origin.locator and _seems_mostly_unknown(transaction, origin, sampled):
        checks.require(layer, _unknown(transaction, origin))
    return [f"NOT EXISTS ({select})" for select in premises]


def problems(transaction: Transaction, origin: Source) -> Iterator[Problem]:
    for select, holder in _repeats(transaction, origin):
        yield from checks.repeated_keys(holder, _counted(transaction, select))
    if origin.locator:
        yield from _unknown(transaction, origin)


def _repeats(transaction: Transaction, origin: Source) -> Iterator[tuple[str, Join | Layer]]:
    """A SELECT for each key that may be there twice, and so make two rows of one."""
    for name, lookup in origin.tables.lookups.items():
        join, key = origin.layer.joins[name], origin.key_of("t", name)
        if not (
            join.key in lookup.unique or query_planner.is_unique(transaction, lookup.name, key.sql)
        ):
            yield _repeated(lookup.name, key.text, *origin.lookup_rows("t", name)), join
        for joined in origin.joined_scopes.get(name, ()):
            yield from _repeats(transaction, joined) if joined.locator else ()
    if not origin.locator:
        return
    places, key = origin.places, origin.place_key("t")
    if _is_constrained(places, key):
        return
    # Unless the rows have owners of their own, a key must name one feature among everybody's.
    is_shared = not (origin.scope or origin.is_private)
    rows = replace(places, scope={}).sql if is_shared else places.sql
    is_unique = query_planner.is_unique(transaction, rows, key.sql)
    if (
        is_shared
        and places.is_private
        and (not is_unique or places.relation.security.has_composite_key)
    ):
        cause = (
            f"a key of {origin.layer.name} may also name a hidden feature of {places.layer.name}"
        )
        raise denied(f"{cause}; make that key unique there, or give {origin.layer.name} a policy")
    if not is_unique:
        is_seen = f"{key.text} IN (SELECT {key.text} FROM {places.sql} t)"
        yield _repeated(rows, key.text, is_seen if places.scope else "true"), places.layer


def _is_constrained(origin: Source, key: StoredColumn) -> bool:
    return any(key == origin.column("t", name) for name in origin.relation.unique)


def _repeated(rows: str, key: str, *tests: str) -> str:
    return f"""SELECT {key} AS value, count(*) - 1 AS n FROM {rows} t
    WHERE {all_of([f"{key} IS NOT NULL", *tests])} GROUP BY 1 HAVING count(*) > 1"""


def _every_row(origin: Source) -> str:
    layer = replace(origin.layer, skips_other_geometries=False)
    return f"{replace(origin, tables=replace(origin.tables, layer=layer)).sql} t"


def _seems_mostly_unknown(transaction: Transaction, origin: Source, sampled: str) -> bool:
    """By the first `sampled` rows, so that a large table is scanned only if it looks wrong."""
    first = f"SELECT {origin.unknown_key('t')} AS key FROM {_every_row(origin)} LIMIT {sampled}"
    return bool(transaction.value(f"SELECT avg((key <> '')::int) > 0.5 FROM ({first}) first"))


def _unknown(transaction: Transaction, origin: Source) -> Iterator[Problem]:
    layer, key, rows = origin.layer, origin.unknown_key("t"), _every_row(origin)
    select = f"SELECT {key} AS value, count(*) AS n FROM {rows} WHERE {key} <> '' GROUP BY 1"
    if unknown := _counted(transaction, select):
        features = f"(SELECT greatest(count(*), 1)::float8 FROM {origin.places.sql} t)"
        covered = f"count(DISTINCT {origin.place('t').sql}) / {features} AS covered"
        (found,) = transaction.records(f"SELECT count({key}), {covered} FROM {rows}")
        yield from checks.unknown_keys(layer, unknown, found["count"], found["covered"])


def _counted(transaction: Transaction, groups: str) -> Rows:
    select = (
        f"SELECT value, sum(n) OVER () AS rows FROM ({groups}) groups ORDER BY 1 LIMIT {_SHOWN}"
    )
    found = transaction.records(select)
    return Rows(int(found[0]["rows"]), values=[row["value"] for row in found]) if found else Rows()
