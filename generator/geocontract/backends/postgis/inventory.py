"""The tables of a database, as `init`, `verify` and `sync` read them."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import psycopg
import pyarrow as pa

from geocontract.backends import checks
from geocontract.backends.checks import Mismatch, Problem, Rows
from geocontract.backends.deadline import Deadline
from geocontract.backends.inventory import BATCH_ROWS, Batch, Discovery, Place, Tally, Unusable
from geocontract.backends.postgis import (
    key_checks,
    layer_tables,
    pool,
    spatial_refs,
    system_catalog,
)
from geocontract.backends.postgis.column_sql import BY_CODE_POINT, SQL_TYPES, StoredColumn
from geocontract.backends.postgis.layer_tables import LayerTables
from geocontract.backends.postgis.row_security import BYPASSED, HIDDEN
from geocontract.backends.postgis.scopes import Scoped
from geocontract.backends.postgis.statement import all_of, quoted
from geocontract.backends.postgis.transaction import Transaction
from geocontract.backends.protocol import FULL_ACCESS
from geocontract.contract import wording
from geocontract.contract.layers import Crs, Field, Join, Layer
from geocontract.errors import CallFailed, GeocontractError

# Each column of a table with no geometry is scanned for the ids of some layer.
_MOST_SEARCHED_ROWS = 2_000_000
# A child that adds no column is read through its parent. An extension's tables are not the user's.
_PLACES = """
SELECT nspname AS schema, relname AS name, pg_table_is_visible(c.oid) AS is_visible,
  reltuples AS rows, attributes.geometries
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, LATERAL (
  SELECT bool_or(attislocal) AS adds_columns,
    array_agg(attname::text ORDER BY attnum)
      FILTER (WHERE base.typname IN ('geometry', 'geography')) AS geometries
  FROM pg_attribute JOIN pg_type own ON own.oid = atttypid
  JOIN pg_type base ON base.oid = CASE WHEN own.typtype = 'd' THEN own.typbasetype ELSE own.oid END
  WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) attributes
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND adds_columns AND relpersistence <> 't'
  AND (geometries IS NOT NULL OR (nspname !~ '^(pg_|information_schema$)'
    AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')))
  AND NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
ORDER BY is_visible DESC, schema, name
"""
_COMMENTS = """
SELECT attname, description FROM pg_description
LEFT JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid
WHERE classoid = 'pg_class'::regclass AND objoid = $1::bigint::oid
"""


@contextmanager
def connect(url: str, layers: Mapping[str, Layer]) -> Iterator["Database"]:
    try:
        with psycopg.connect(**pool.options_of(url)) as connection:
            transaction = Transaction(connection, Deadline(math.inf), {})
            try:
                transaction.find_postgis()
            except CallFailed as failure:
                raise GeocontractError(f"{failure} To fix that, {failure.__cause__}.") from None
            yield Database(transaction, layers)
    except psycopg.Error as error:
        reason = str(error).partition("\n")[0]
        raise GeocontractError(f"cannot use the database: {reason}") from None


class Database:
    key = "table"

    def __init__(self, transaction: Transaction, layers: Mapping[str, Layer]) -> None:
        self._transaction, self._layers = transaction, layers
        self.name = transaction.connection.info.dbname

    def places(self) -> list[Place]:
        with _reading(self._transaction) as transaction:
            found = transaction.records(_PLACES)
        # A table with no geometry may well not be drafted, so it changes no layer's name.
        namesakes = Counter(each["name"] for each in found if each["geometries"])
        places = []
        for each in found:
            name, columns = each["name"], each["geometries"] or []
            is_bare = each["is_visible"] and each["schema"] == "public"
            table = name if is_bare else f"{each['schema']}.{name}"
            place = Place(title=table, stem=table if namesakes[name] > 1 else name, table=table)
            if not columns and each["rows"] > _MOST_SEARCHED_ROWS:
                obstacle = "it has no geometry, and is too large to search for a layer's ids"
                place = replace(place, obstacle=f"{obstacle}; add it with `located_by`")
            places += [place] if len(columns) < 2 else [_of_column(place, c) for c in columns]
        return places

    def identity(self, source: Layer | Join) -> tuple[str, ...]:
        return self.open(source).identity if isinstance(source, Layer) else ()

    def open(self, layer: Layer) -> "TableData":
        with _reading(self._transaction) as transaction:
            return TableData(transaction, layer_tables.describe(transaction, layer), self._layers)

    def discover(self, place: Place, crs: Crs | None) -> Discovery:
        """A call needs the shapes to have an SRID, so `crs` is of no use."""
        layer = place.probe()
        with _reading(self._transaction) as transaction:
            has_geometry = bool(system_catalog.describe(transaction, layer).geometries)
        layer = layer if has_geometry else replace(layer, geometry="none")
        data = self.open(layer)
        if HIDDEN in data.problems():
            raise Unusable(str(HIDDEN))
        return Discovery(place=place, data=data, layer=layer)


class TableData:
    def __init__(
        self, transaction: Transaction, tables: LayerTables, layers: Mapping[str, Layer]
    ) -> None:
        self._transaction, self._tables, self._layers = transaction, tables, layers
        own, geometry = tables.own, tables.geometry
        self.identity = own.name, geometry.name if geometry else ""
        self.stored = tables.stored
        spatial = {
            *(each.name for each in own.geometries),
            *(geometry.made_from if geometry else ()),
        }
        self.attributes = [name for name in own.columns if name not in spatial]

    @cached_property
    def descriptions(self) -> dict[str | None, str]:
        found = self._records(_COMMENTS, [self._tables.own.oid])
        return {each["attname"]: each["description"] for each in found}

    def problems(self) -> Iterator[Problem]:
        tables, own, geometry = self._tables, self._tables.own, self._tables.geometry
        yield from tables.problems()
        # A view has no index of its own. It uses those of the tables under it.
        if geometry and geometry.name and geometry.name not in own.indexed and not own.is_view:
            fix = f"run CREATE INDEX ON {own.name} USING gist ({quoted(geometry.name)})"
            text = "with no spatial index, each call reads the whole table"
            yield Problem(("table",), "missing-index", text, fix, breaks_calls=False)
        if any(each.security.is_bypassed for each in (own, *tables.lookups.values())):
            yield BYPASSED
        with _reading(self._transaction) as transaction:
            select, by = f"SELECT NOT EXISTS (SELECT FROM {own.name})", tables.layer.located_by
            found = [HIDDEN] if own.security.applies and transaction.value(select) else []
            # A layer's own findings say why it cannot be opened.
            with suppress(Mismatch):
                if not by or by.layer in self._layers:
                    origin = Scoped(transaction, self._layers, FULL_ACCESS).source(tables.layer)
                    found += key_checks.problems(transaction, origin)
        yield from found

    def count(self) -> int:
        return int(self._records(f"SELECT count(*) FROM {self._rows(None)}")[0]["count"])

    def batches(self) -> Iterator[Batch]:
        own, geometry = self._tables.own, self._tables.geometry
        assert geometry
        key = own.primary_key or ("ctid" if own.has_row_ids else None)
        select = f"""SELECT ST_AsBinary(ST_Force2D(CASE
    WHEN ST_HasArc(g) OR GeometryType(g) ~ 'CURVE|MULTISURFACE' THEN ST_CurveToLine(g) ELSE g END)),
  ST_SRID(g), key
FROM (SELECT {geometry.sql("t")}::geometry AS g,
  {quoted(key) if key else "row_number() OVER ()"}::text AS key FROM {own.name} t) shapes"""
        known: dict[int, Crs | None] = {}
        with (
            _reading(self._transaction) as transaction,
            transaction.held() as connection,
            connection.cursor("shapes", binary=True) as cursor,
        ):
            cursor.execute(select)
            while rows := cursor.fetchmany(BATCH_ROWS):
                shapes, srids, keys = zip(*rows, strict=True)
                present = set(srids) - {None}
                for srid in present - known.keys():
                    known[srid] = spatial_refs.crs_of(transaction, srid, self._tables.layer)
                crss = {known[srid]: srids.index(srid) for srid in present}
                yield Batch(shapes, partial(_row, key, keys), crss)

    def misfits(self, field: Field) -> Rows:
        column = self._column(field)
        if column.stored.type in ("date", "datetime"):
            # An answer can hold only the years of Python's calendar, and the infinite dates.
            outside = f"{column.sql} NOT BETWEEN '0001-01-01' AND '9999-12-31 23:59:59.999999'"
            rows = self._rows(field, f"isfinite({column.sql})", outside)
            (found,) = self._records(f"SELECT count(*), min({column.sql})::text FROM {rows}")
            return Rows(found["count"], values=[found["min"]] if found["count"] else [])
        is_text = column.stored.type == "string" and field.temporal and not field.format
        if not is_text and (column.stored.type, field.type) != ("number", "integer"):
            return Rows()
        odd = {v: n for v, n in self.tally(field, None).commonest.items() if not _fits(v)}
        return Rows(sum(odd.values()), values=list(odd))

    def tally(self, field: Field, keep: int | None) -> Tally:
        column = self._column(field)
        value = f"({column.text}){BY_CODE_POINT}"
        if field.type != "string" and column.stored.type in ("integer", "number", "boolean"):
            value = f"{column.sql}::{SQL_TYPES[column.stored.type]}"
        select = f"""SELECT value, n, (sum(n) OVER ())::bigint AS present,
  count(*) OVER () AS distinct,
  min(length(value::text)) OVER () AS shortest, max(length(value::text)) OVER () AS longest
FROM (SELECT {value} AS value, count(*) AS n FROM {self._rows(field)} GROUP BY 1) seen
ORDER BY n DESC, value LIMIT $1"""
        rows = self._records(select, [keep])
        totals = {key: rows[0][key] for key in rows[0].keys() - {"value", "n"}} if rows else {}
        return Tally(commonest={row["value"]: row["n"] for row in rows}, **totals)

    def texts(self, columns: Sequence[str]) -> pa.Table:
        picked = (self._column(Field(name=c, column=c, type="string")).text for c in columns)
        texts = ", ".join(f"({text}){BY_CODE_POINT}" for text in picked)
        rows = self._records(f"SELECT ARRAY[{texts}] AS texts FROM {self._rows(None)}")
        cells = {name: [row["texts"][n] for row in rows] for n, name in enumerate(columns)}
        return pa.table({name: pa.array(each, pa.large_string()) for name, each in cells.items()})

    def _column(self, field: Field) -> StoredColumn:
        stored = self.stored.column(field.column, field.join)
        assert field.column and stored
        return StoredColumn(f"t.{quoted(field.column)}", stored)

    def _rows(self, field: Field | None, *tests: str) -> str:
        """Those of the layer, or those of a field's own table in which it has a value."""
        tables, kept = self._tables, [*tests]
        if field:
            column = self._column(field)
            kept += [f"{column.sql} IS NOT NULL", *column.is_present(field)]
        if field and field.join:
            return f"{tables.lookups[field.join].name} t WHERE {all_of(kept)}"
        return f"{tables.own.name} t WHERE {all_of([*kept, *tables.kept('t')])}"

    def _records(self, select: str, parameters: Sequence[Any] = ()) -> list[dict[str, Any]]:
        with _reading(self._transaction) as transaction:
            return transaction.records(select, parameters)


def _of_column(place: Place, column: str) -> Place:
    title, stem = f"{place.title}, column {column}", f"{place.stem}_{column}"
    return replace(place, title=title, stem=stem, geometry_column=column)


def _fits(value: float | str) -> bool:
    """Whether a number is whole, or a text is blank or a date."""
    if isinstance(value, float):
        return value.is_integer()
    try:
        return not value.strip() or bool(checks.moment(value))
    except (ValueError, OverflowError):
        return False


def _row(key: str | None, keys: Sequence[str], at: int) -> str:
    return f"the row with {key} {wording.echo(keys[at])}" if key else f"row {keys[at]} as read"


@contextmanager
def _reading(transaction: Transaction) -> Iterator[Transaction]:
    try:
        yield transaction
    except Mismatch as error:
        raise Unusable("; ".join(error.problems)) from None
    except psycopg.Error as error:
        if transaction.connection.broken:
            raise
        denied = isinstance(error, psycopg.errors.InsufficientPrivilege)
        fix = "grant this user SELECT on it" if denied else "correct that in the database"
        reason = error.diag.message_primary or error
        raise Unusable(f"it cannot be read ({reason}); {fix}") from None
