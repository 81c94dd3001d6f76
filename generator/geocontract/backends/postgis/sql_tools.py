"""The query of a tool in SQL, with its arguments bound and its layers as the caller sees them."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import psycopg

from geocontract.backends import checks
from geocontract.backends.postgis import shapes, system_catalog
from geocontract.backends.postgis.column_sql import SQL_TYPES, StoredColumn, zone_name
from geocontract.backends.postgis.statement import Sql, Statement, quoted
from geocontract.backends.postgis.table import ROW, Table
from geocontract.backends.postgis.transaction import Transaction
from geocontract.contract.layers import LONLAT, Crs, Field, Layer
from geocontract.contract.parameters import Parameter
from geocontract.contract.sql import Placeholder
from geocontract.errors import CallFailed
from geocontract.geo import crs, crs_bounds
from geocontract.query.queries import SqlQuery
from geocontract.query.rows import Features, SqlProblem
from geocontract.query.selections import Page, Selection, Shape, SqlCall, Target

_FORMATS = {"date": "date", "date-time": "timestamptz", "uuid": "uuid"}
_SCALARS = {"string": "text", "number": "float8", "boolean": "boolean"}
_TYPE_NAMES = """SELECT oid::bigint, CASE WHEN typtype = 'e' THEN 'enum' ELSE typname END
FROM pg_type WHERE oid = ANY($1::bigint[]::oid[])"""
_OPENING = "SELECT * FROM ( -- The tool's own query.\n"


@dataclass(frozen=True)
class SqlTools:
    statement: Statement
    table_of: Callable[[Layer], Table]
    shapes_of: Callable[[Selection], list[Any]]
    transaction: Transaction
    layers: Mapping[str, Layer]

    def ids(self, call: SqlCall) -> str:
        return f"SELECT q.id FROM {self._subquery(call)} q"

    def page(self, query: SqlQuery) -> str:
        """An empty page is one row, with only `matched`."""
        statement, sql = self.statement, query.call.sql
        kept = [f"q.{quoted(name)} AS column{n}" for n, name in enumerate(sql.columns)]
        kept += ["row_number() OVER () AS place", *(["q.id"] if sql.layer else [])]
        rows = statement.step(
            "sql", f"SELECT {', '.join(kept)} FROM {self._subquery(query.call)} q"
        )
        shown = [_typed(f"page.column{n}", field) for n, field in enumerate(sql.columns.values())]
        name, features = "page.place", ""
        if sql.layer:
            table = self.table_of(query.call.layers[sql.layer])
            # A feature is listed where it first comes, and only if the caller may see it.
            once = f"""SELECT DISTINCT ON (_key) {table.key} AS _key, q.*
  FROM {rows} q JOIN {table.source} {ROW} ON {table.id.sql} = q.id ORDER BY _key, place"""
            rows, name = statement.step("features", once), table.id.sortable
            shown += [table.value(field) for field in table.layer.fields.values()]
            features = f"LEFT JOIN {table.source} {ROW} ON {table.key} = page._key\n"
        limit, offset = (statement.bind(n, "bigint") for n in (query.page.limit, query.page.offset))
        values = "".join(f", {value} AS value{n}" for n, value in enumerate(shown))
        return f"""SELECT total.matched, {name} AS id{values}
FROM (SELECT count(*) AS matched FROM {rows}) total
LEFT JOIN (SELECT * FROM {rows} ORDER BY place LIMIT {limit} OFFSET {offset}) page ON true
{features}ORDER BY page.place"""

    def problems(self, call: SqlCall, transaction: Transaction) -> Iterator[SqlProblem]:
        """The query is planned, but gives no row."""
        sql = self.statement.finish(f"SELECT * FROM {self._subquery(call)} q LIMIT 0")
        try:
            selected = _selected(transaction, sql)
            if differences := list(_differences(call, selected)):
                yield from (SqlProblem(None, text) for text in differences)
                return
            sql = self.statement.finish(self.page(SqlQuery(call, Page(0))))
            transaction.records(f"EXPLAIN {sql.text}", sql.parameters)
        except psycopg.Error as error:
            if isinstance(error, psycopg.OperationalError):
                raise
            before = sql.text[: int(error.diag.statement_position or 0)]
            line = before.partition(_OPENING)[2].count("\n") + 1
            is_own = _OPENING in before and line <= call.sql.text.count("\n") + 1
            said = filter(None, [error.diag.message_primary, error.diag.message_hint])
            yield SqlProblem(line if is_own else None, f"the database says: {'. '.join(said)}")

    def _subquery(self, call: SqlCall) -> str:
        """Nothing that takes a placeholder's place has a line break, so errors keep their line."""
        members = call.tool.arguments.members
        bound: dict[str, str] = {}

        def fill(used: Placeholder) -> str:
            if used.kind == "layer":
                return _braced(used.name)
            if used.name not in bound:
                bound[used.name] = self._bound(members[used.name], call.arguments.get(used.name))
            return f"({bound[used.name]})"

        # To open a layer denies a caller whom its policies would not hold back, braces or none.
        for layer in self.layers.values() if self.transaction.settings else ():
            if re.search(rf"(?i)\b{re.escape(layer.table.rpartition('.')[2])}\b", call.sql.text):
                self.table_of(layer)
        self.transaction.set_local("TimeZone", zone_name(call.sql.timezone))
        # As a WITH query a layer needs no alias, and it is still folded in wherever it is named.
        named = [
            f"{_braced(name)} AS NOT MATERIALIZED ({self._view(layer)})"
            for name, layer in call.layers.items()
        ]
        prefix = f"WITH {', '.join(named)}\n" if named else ""
        return f"({prefix}{_OPENING}{call.sql.filled(fill)}\n) query)"

    def _view(self, layer: Layer) -> str:
        """The planner may test a row before the scope does, which lets every index serve.

        An error would then tell of a hidden row, so after one the call is run again with a fence.
        """
        table = self.table_of(layer)
        if not table.origin.is_scoped:
            return _view(table)
        if self.transaction.fences_scopes:
            return f"{_view(table)} OFFSET 0"
        self.transaction.may_touch_hidden_rows = True
        return _view(table)

    def _bound(self, declared: Parameter, value: Any) -> str:
        if isinstance(value, Shape | Selection):
            return self._outline(value)
        sql_type = _sql_type(declared)
        if sql_type == "jsonb" and value is not None:
            value = json.dumps(value)
        elif (kind := (declared.items or declared).type) in ("integer", "number"):
            # JSON has one kind of number, and a list must be bound as one type.
            value = _each(int if kind == "integer" else float, value)
        return self.statement.bind(value, sql_type)

    def _outline(self, target: Target) -> str:
        """A constant, so that the planner moves it to a layer's CRS once and not for each row."""
        import shapely

        system: Crs
        if isinstance(target, Shape):
            shape, system = target.flat, target.epsg
        else:
            parts = self.shapes_of(target)
            shape = parts[0] if len(parts) == 1 and parts[0] else shapely.union_all(parts)
            system = self.table_of(target.layer).crs
        wkb = self.statement.bind(shapely.to_wkb(shape), "bytea")
        geometry = f"ST_GeomFromWKB({wkb}, {shapes.srid(system)})"
        if not crs.is_geographic(system):
            # An edge is straight in its own CRS.
            finest = crs_bounds.STEP_M / crs.unit_metres(system)
            step = max(shapely.length(shape) / crs_bounds.MOST_STEPS, finest)
            geometry = f"ST_Segmentize({geometry}, {step!r})"
        return shapes.transform(geometry, system, LONLAT)


def found(query: SqlQuery, rows: list[dict[str, Any]]) -> Features:
    """From the rows of `SqlTools.page`."""
    sql = query.call.sql
    names = [*sql.columns, *(query.call.layers[sql.layer].fields if sql.layer else ())]
    page = [row for row in rows if row["id"] is not None]
    columns = {name: [row[f"value{n}"] for row in page] for n, name in enumerate(names)}
    for name, field in sql.columns.items():
        if field.type == "integer" and not all(map(_is_whole, columns[name])):
            message = f"The query gave {name} a fraction, where its spec says an integer."
            raise CallFailed("data_mismatch", message)
    return Features([row["id"] for row in page], {**columns}, None, rows[0]["matched"])


def _selected(transaction: Transaction, sql: Sql) -> list[tuple[str, checks.Column]]:
    described = transaction.execute(sql.text, sql.parameters).description or []
    types = [each.type_code for each in described]
    names = {row["oid"]: row["typname"] for row in transaction.records(_TYPE_NAMES, [types])}
    columns = [checks.Column(names[oid], system_catalog.TYPES.get(names[oid])) for oid in types]
    return [(each.name, column) for each, column in zip(described, columns, strict=True)]


def _fits(declared: Field, column: checks.Column) -> bool:
    """A sum of integers is `numeric`, and a day's start is a timestamp."""
    both = {declared.type, column.type}
    return both in ({declared.type}, {"integer", "number"}, {"date", "datetime"})


def _differences(call: SqlCall, selected: list[tuple[str, checks.Column]]) -> Iterator[str]:
    sql, names = call.sql, [name for name, _ in selected]
    wanted = [*(["id"] if sql.layer else []), *sql.columns]
    for name in wanted:
        if names.count(name) != 1:
            how = "more than once" if name in names else "nowhere; name a column so with AS"
            yield f"`returns` needs the column `{name}`, which the query selects {how}"
    for name, column in selected:
        if name not in wanted:
            yield f"the query selects `{name}`, which `returns` lacks, so no answer holds it"
        elif name in sql.columns and not _fits(sql.columns[name], column):
            declared = sql.columns[name].type
            yield f"`returns` says that `{name}` is of type {declared}, but it is {column.native}"


def _sql_type(declared: Parameter) -> str:
    if declared.type == "geometry" or declared.role == "bbox":
        return "geometry"
    if declared.type == "integer":
        # Few functions take a bigint, and PostgreSQL never narrows one unasked.
        ends = declared.enum or (declared.min, declared.max)
        fits = all(isinstance(end, int | float) and abs(end) < 2**31 for end in ends)
        return "integer" if fits else "bigint"
    if declared.type in _SCALARS:
        return _FORMATS.get(declared.format or "", _SCALARS[declared.type])
    items = _sql_type(declared.items) if declared.type == "array" and declared.items else "jsonb"
    return "jsonb" if items in ("jsonb", "geometry") or items.endswith("[]") else f"{items}[]"


def _each(convert: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list):
        return [_each(convert, item) for item in value]
    return None if value is None else convert(value)


def _braced(layer: str) -> str:
    return quoted(f"{{{layer}}}")


def _view(table: Table) -> str:
    origin = table.origin
    columns = {"id": table.id.sql} | (
        {"geom": origin.carried(ROW)} if table.layer.is_spatial else {}
    )
    for name, field in table.layer.fields.items():
        stored = field.column and origin.column(ROW, field.column, field.join)
        columns.setdefault(name, stored.bare(field) if stored else table.value(field))
    listed = ", ".join(f"{value} AS {quoted(name)}" for name, value in columns.items())
    return f"SELECT {listed} FROM {table.source} {ROW}"


def _typed(column: str, field: Field) -> str:
    if field.type == "integer":
        return f"{column}::numeric"  # A cast to bigint would round.
    sql_type = SQL_TYPES[field.type]
    return StoredColumn(f"{column}::{sql_type}", checks.Column(sql_type, field.type)).value(field)


def _is_whole(number: Decimal | None) -> bool:
    return number is None or (number.is_finite() and number == int(number))
