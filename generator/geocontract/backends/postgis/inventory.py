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
from geocontract.backends.postgis import layer_tables, servers, spatial_refs, survey, system_catalog
from geocontract.backends.postgis.columns import BY_CODE_POINT, SQL_TYPES, StoredColumn
from geocontract.backends.postgis.layer_tables import LayerTables
from geocontract.backends.postgis.source import Source
from geocontract.backends.postgis.statement import all_of, quoted
from geocontract.backends.postgis.transaction import Transaction
from geocontract.contract import wording
from geocontract.contract.layers import Crs, Field, Join, Layer
from geocontract.errors import GeocontractError

# Each column of a table with no geometry is scanned for the ids of some layer.
_MOST_SEARCHED_ROWS = 2_000_000
_HIDDEN = Problem(
    ("table",),
    "row-security",
    "row-level security hides every row from this role",
    "add a policy that admits it, or connect as a role that one admits",
    breaks_calls=False,
)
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
        with psycopg.connect(autocommit=True, **servers.options_of(url)) as connection:
            connection.read_only = True
            with _reading(connection) as transaction:
                if not transaction.has_postgis:
                    fix = "run CREATE EXTENSION postgis"
                    raise GeocontractError(f"the database has no PostGIS; {fix}")
            yield Database(connection, layers)
    except psycopg.Error as error:
        reason = str(error).partition("\n")[0]
        raise GeocontractError(f"cannot use the database: {reason}") from None


class Database:
    key = "table"

    def __init__(self, connection: psycopg.Connection[Any], layers: Mapping[str, Layer]) -> None:
        self._connection, self._layers = connection, layers
        self.name = connection.info.dbname

    def places(self) -> list[Place]:
        with _reading(self._connection) as transaction:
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
        with _reading(self._connection) as transaction:
            by = self._layers.get(layer.located_by.layer) if layer.located_by else None
            return TableData(self._connection, layer_tables.describe(transaction, layer), by)

    def discover(self, place: Place, crs: Crs | None) -> Discovery:
        """A call needs the shapes to have an SRID, so `crs` is of no use."""
        layer = place.probe()
        with _reading(self._connection) as transaction:
            has_geometry = bool(system_catalog.describe(transaction, layer).geometries)
        layer = layer if has_geometry else replace(layer, geometry="none")
        data = self.open(layer)
        if _HIDDEN in data.problems():
            raise Unusable(str(_HIDDEN))
        return Discovery(data=data, layer=layer, has_geometry=has_geometry)


class TableData:
    def __init__(
        self, connection: psycopg.Connection[Any], tables: LayerTables, locator: Layer | None
    ) -> None:
        self._connection, self._tables, self._locator = connection, tables, locator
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
        with _reading(self._connection) as transaction:
            found = [_HIDDEN] if tables.is_hidden(transaction) else []
            # A layer's own findings say why it cannot be opened.
            with suppress(Mismatch):
                found += survey.key_problems(transaction, self._source(transaction))
        yield from found

    def _source(self, transaction: Transaction) -> Source:
        layer = self._tables.layer
        if not layer.located_by:
            return survey.source(transaction, layer, {}, None)
        if not self._locator:
            raise checks.mismatch(layer, "it is not located yet")
        by = survey.source(transaction, replace(self._locator, fields={}), {}, None)
        return survey.source(transaction, layer, {}, by)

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
        connection, known = self._connection, dict[int, Crs | None]()
        with (
            _reading(connection) as transaction,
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
        with _reading(self._connection) as transaction:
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
def _reading(connection: psycopg.Connection[Any]) -> Iterator[Transaction]:
    try:
        with connection.transaction(force_rollback=True):
            yield Transaction(connection, Deadline(math.inf), {})
    except Mismatch as error:
        raise Unusable("; ".join(error.problems)) from None
    except psycopg.Error as error:
        if connection.broken:
            raise
        denied = isinstance(error, psycopg.errors.InsufficientPrivilege)
        fix = "grant this user SELECT on it" if denied else "correct that in the database"
        reason = error.diag.message_primary or error
        raise Unusable(f"it cannot be read ({reason}); {fix}") from None
