"""The layers of a PostGIS database, read in read-only transactions."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, LiteralString

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from geocontract.backends import checks
from geocontract.backends.checks import Mismatch, Problem, Rows, Stored
from geocontract.backends.deadline import Deadline
from geocontract.backends.postgis import system_catalog
from geocontract.backends.postgis.transaction import Transaction
from geocontract.backends.survey import BATCH_ROWS, Batch, Discovery, Place, Tally, Unusable
from geocontract.contract import wording
from geocontract.contract.layers import Crs, Field, Join, Layer
from geocontract.errors import GeocontractError

_CONNECT_TIMEOUT_S = 10

# Partitions are read through their parent, and what an extension installed is not the user's.
_PLACES = """
SELECT n.nspname, c.relname, pg_table_is_visible(c.oid), a.attname,
  count(*) OVER (PARTITION BY c.oid) > 1
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
JOIN pg_type own ON own.oid = a.atttypid
JOIN pg_type base ON base.oid = CASE WHEN own.typtype = 'd' THEN own.typbasetype ELSE own.oid END
WHERE base.typname = ANY(%(spatial)s) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
  AND NOT c.relispartition AND c.relpersistence <> 't'
  AND NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
ORDER BY 3 DESC, 1, 2, a.attnum
"""
_COMMENTS = """
SELECT attname, description FROM pg_description
LEFT JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid
WHERE classoid = 'pg_class'::regclass AND objoid = %(oid)s::oid
"""
_SHAPES = """
SELECT ST_AsBinary(ST_Force2D(CASE WHEN ST_HasArc(g) OR GeometryType(g) ~ 'CURVE|MULTISURFACE'
  THEN ST_CurveToLine(g) ELSE g END)), ST_SRID(g), key
FROM (SELECT {column}::geometry AS g, {key}::text AS key FROM {table}) shapes
"""
# Python's calendar. An infinite date is not among these, since calls read it as null.
_IMPOSSIBLE_DATE = """
SELECT count(*), min({column})::text FROM {table}
WHERE isfinite({column}) AND ({column} < '0001-01-01' OR {column} >= '10000-01-01')
"""
_TALLY = """
SELECT value, n, (sum(n) OVER ())::bigint, count(*) OVER (),
  min(length(value::text)) OVER (), max(length(value::text)) OVER ()
FROM (SELECT {value} AS value, count(*) AS n FROM {table}
      WHERE {column} IS NOT NULL AND {column}::text <> ALL({nulls}::text[]) GROUP BY 1) seen
ORDER BY n DESC, value LIMIT {keep}
"""
_CASTS = {"integer": "{}::bigint", "number": "{}::float8", "boolean": "{}::boolean"}
_AS_TEXT = '{}::text COLLATE "C"'


@contextmanager
def connect(url: str) -> Iterator["Database"]:
    try:
        settings: dict[str, Any] = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        # The driver's own message would quote the URL, password and all.
        message = "the database URL cannot be read; percent-encode special characters in it"
        raise GeocontractError(message) from None
    if "@" in str(settings.get("host")) + str(settings.get("port")) + str(settings.get("dbname")):
        raise GeocontractError(
            "percent-encode the password in the database URL: @ is %40, / is %2F"
        )
    defaults: dict[str, Any] = {
        "connect_timeout": _CONNECT_TIMEOUT_S,
        "client_encoding": "UTF8",
        "prepare_threshold": None,
    }
    try:
        with psycopg.connect(autocommit=True, **(defaults | settings)) as connection:
            connection.read_only = True
            with _reading(connection) as transaction:
                if not transaction.has_postgis:
                    raise GeocontractError(
                        "the database has no PostGIS; run CREATE EXTENSION postgis"
                    )
            yield Database(connection)
    except psycopg.Error as error:
        reason = str(error).partition("\n")[0]
        raise GeocontractError(f"cannot use the database: {reason}") from None


class Database:
    key = "table"

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection
        self.name = connection.info.dbname

    def places(self) -> list[Place]:
        rows = self._connection.execute(_PLACES, {"spatial": ["geometry", "geography"]}).fetchall()
        namesakes = Counter(name for _, name in {row[:2] for row in rows})
        found = []
        for schema, name, is_visible, column, has_several in rows:
            table = name if is_visible and schema == "public" else f"{schema}.{name}"
            stem = table if namesakes[name] > 1 else name
            found.append(
                Place(
                    title=f"{table}, column {column}" if has_several else table,
                    stem=f"{stem}_{column}" if has_several else stem,
                    table=table,
                    geometry_column=column if has_several else None,
                )
            )
        return found

    def identity(self, source: Layer | Join) -> tuple[str, ...]:
        return self.open(source).identity if isinstance(source, Layer) else ()

    def open(self, layer: Layer) -> "TableData":
        try:
            with _reading(self._connection) as transaction:
                relations = {
                    join: system_catalog.describe(transaction, layer, join)
                    for join in (None, *layer.joins)
                }
            return TableData(self._connection, layer, relations)
        except Mismatch as error:
            raise Unusable(*error.problems) from None

    def discover(self, place: Place, crs: Crs | None) -> Discovery:
        return Discovery(data=self.open(place.probe()), layer=place.probe())


class TableData:
    def __init__(
        self,
        connection: psycopg.Connection[Any],
        layer: Layer,
        relations: dict[str | None, system_catalog.Relation],
    ) -> None:
        """`relations` has the layer's own under None, and each of its joins."""
        self._connection, self._relations = connection, relations
        self._relation = relation = relations[None]
        self._table = sql.SQL(relation.name)
        geometry = None if layer.located_by else relation.geometry_column(layer)
        self._geometry = geometry.name if geometry else ""
        self.identity = relation.name, self._geometry
        self.stored = Stored(
            columns=relation.columns,
            crs=geometry.srid if geometry else None,
            kind=geometry.kind if geometry else None,
            key=relation.primary_key,
            joins={join: each.columns for join, each in relations.items() if join},
            needs_id=relation.primary_key is None,
            needs_distinct_ids=not relation.has_row_ids,
        )
        spatial = {each.name for each in relation.geometries}
        self.attributes = [name for name in relation.columns if name not in spatial]

    @cached_property
    def descriptions(self) -> dict[str | None, str]:
        with _reading(self._connection):
            return dict(self._connection.execute(_COMMENTS, {"oid": self._relation.oid}).fetchall())

    def problems(self) -> Iterator[Problem]:
        relation = self._relation
        # A view has no index of its own. It uses those of the tables under it.
        if self._geometry and self._geometry not in relation.indexed and not relation.is_view:
            statement = sql.SQL("CREATE INDEX ON {} USING gist ({})")
            fix = statement.format(self._table, sql.Identifier(self._geometry)).as_string()
            text = "with no spatial index, each call reads the whole table"
            yield Problem(("table",), "missing-index", text, f"run {fix}", breaks_calls=False)

    def count(self) -> int:
        return int(self._rows(sql.SQL("SELECT count(*) FROM {}").format(self._table))[0][0])

    def batches(self) -> Iterator[Batch]:
        key = self.stored.key or ("ctid" if self._relation.has_row_ids else None)
        statement = sql.SQL(_SHAPES).format(
            column=sql.Identifier(self._geometry),
            table=self._table,
            key=sql.Identifier(key) if key else sql.SQL("row_number() OVER ()"),
        )
        with _reading(self._connection), self._connection.cursor("shapes", binary=True) as cursor:
            cursor.execute(statement)
            while rows := cursor.fetchmany(BATCH_ROWS):
                shapes, srids, keys = zip(*rows, strict=True)
                crss: dict[Crs | None, int] = {
                    srid or None: srids.index(srid) for srid in set(srids) - {None}
                }
                yield Batch(shapes, partial(_row, key, keys), crss)

    def misfits(self, field: Field) -> Rows:
        stored = self._relations[field.join].columns[field.column or ""].type
        if stored in ("date", "datetime"):
            ((count, first),) = self._rows(self._about(_IMPOSSIBLE_DATE, field))
            return Rows(count, values=[first] if count else [])
        if (stored, field.type) != ("number", "integer") and not field.temporal:
            return Rows()
        odd = {v: n for v, n in self.tally(field, None).commonest.items() if not _fits(v)}
        return Rows(sum(odd.values()), values=list(odd))

    def tally(self, field: Field, keep: int | None) -> Tally:
        stored = self._relations[field.join].columns[field.column or ""].type
        value = sql.SQL(_CASTS.get(stored or "", _AS_TEXT)).format(
            sql.Identifier(field.column or "")
        )
        rows = self._rows(self._about(_TALLY, field, value=value, keep=keep, nulls=[*field.nulls]))
        present, distinct, shortest, longest = rows[0][2:] if rows else (0, 0, 0, 0)
        return Tally(
            present=present,
            distinct=distinct,
            shortest=shortest,
            longest=longest,
            commonest={row[0]: row[1] for row in rows},
        )

    def _about(self, statement: LiteralString, field: Field, **more: Any) -> sql.Composed:
        table = sql.SQL(self._relations[field.join].name)
        return sql.SQL(statement).format(
            column=sql.Identifier(field.column or ""), table=table, **more
        )

    def _rows(self, statement: sql.Composed) -> list[tuple[Any, ...]]:
        with _reading(self._connection):
            return self._connection.execute(statement).fetchall()


def _fits(value: float | str) -> bool:
    """Whether a number is whole, or a text is blank or a date."""
    if isinstance(value, float):
        return value.is_integer() or not math.isfinite(value)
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
    except psycopg.Error as error:
        if connection.broken:
            raise
        denied = isinstance(error, psycopg.errors.InsufficientPrivilege)
        fix = "grant this user SELECT on it" if denied else "correct that in the database"
        raise Unusable(
            f"it cannot be read ({error.diag.message_primary or error}); {fix}"
        ) from None
