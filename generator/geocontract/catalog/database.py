"""The layers of a PostGIS database, read in read-only transactions."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from geocontract.backends.checks import Mismatch, Stored
from geocontract.backends.deadline import Deadline
from geocontract.backends.postgis import system_catalog
from geocontract.backends.postgis.transaction import Transaction
from geocontract.catalog.holdings import BATCH_ROWS, Batch, Place, Tally, Unusable
from geocontract.contract import wording
from geocontract.contract.layers import Layer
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
SELECT {column}::text FROM {table}
WHERE isfinite({column}) AND ({column} < '0001-01-01' OR {column} >= '10000-01-01') LIMIT 1
"""
_TALLY = """
SELECT value, n, (sum(n) OVER ())::bigint, count(*) OVER (),
  min(length(value::text)) OVER (), max(length(value::text)) OVER ()
FROM (SELECT {value} AS value, count(*) AS n FROM {table}
      WHERE {column} IS NOT NULL GROUP BY 1) seen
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

    def open(self, layer: Layer) -> "Table":
        try:
            with _reading(self._connection) as transaction:
                relation = system_catalog.describe(transaction, layer)
                return Table(self._connection, relation, relation.geometry_column(layer))
        except Mismatch as error:
            raise Unusable(*error.problems) from None


class Table:
    encoding_doubt = None  # The server converts text.
    feature_id_doubt = None

    def __init__(
        self,
        connection: psycopg.Connection[Any],
        relation: system_catalog.Relation,
        geometry: system_catalog.GeometryColumn,
    ) -> None:
        self._connection, self._relation = connection, relation
        self._table = sql.SQL(relation.name)
        self._geometry = sql.Identifier(geometry.name)
        self._is_indexed = geometry.name in relation.indexed
        self.identity = relation.name, geometry.name
        self.stored = Stored(
            columns=relation.columns,
            epsg=geometry.srid,
            kind=geometry.kind,
            key=relation.primary_key,
        )
        spatial = {each.name for each in relation.geometries}
        self.attributes = [name for name in relation.columns if name not in spatial]
        self.needs_id = self.stored.key is None
        self.tolerates_repeats = relation.has_row_ids

    @cached_property
    def descriptions(self) -> dict[str | None, str]:
        with _reading(self._connection):
            return dict(self._connection.execute(_COMMENTS, {"oid": self._relation.oid}).fetchall())

    @property
    def missing_index(self) -> str | None:
        # A view has no index of its own. It uses those of the tables under it.
        if self._is_indexed or self._relation.is_view:
            return None
        statement = sql.SQL("CREATE INDEX ON {} USING gist ({})")
        return statement.format(self._table, self._geometry).as_string(self._connection)

    def batches(self) -> Iterator[Batch]:
        key = self.stored.key or ("ctid" if self._relation.has_row_ids else None)
        statement = sql.SQL(_SHAPES).format(
            column=self._geometry,
            table=self._table,
            key=sql.Identifier(key) if key else sql.SQL("row_number() OVER ()"),
        )
        with _reading(self._connection), self._connection.cursor("shapes", binary=True) as cursor:
            cursor.execute(statement)
            while rows := cursor.fetchmany(BATCH_ROWS):
                shapes, srids, keys = zip(*rows, strict=True)
                frames = {srid or None: srids.index(srid) for srid in set(srids) - {None}}
                yield Batch(shapes, frames, partial(_row, key, keys))

    def impossible_date(self, column: str) -> str | None:
        statement = sql.SQL(_IMPOSSIBLE_DATE).format(
            column=sql.Identifier(column), table=self._table
        )
        with _reading(self._connection):
            found = self._connection.execute(statement).fetchone()
        return found[0] if found else None

    def tally(self, column: str, keep: int | None) -> Tally:
        name = sql.Identifier(column)
        value = sql.SQL(_CASTS.get(self.stored.columns[column].type or "", _AS_TEXT)).format(name)
        statement = sql.SQL(_TALLY).format(value=value, column=name, table=self._table, keep=keep)
        with _reading(self._connection):
            rows = self._connection.execute(statement).fetchall()
        present, distinct, shortest, longest = rows[0][2:] if rows else (0, 0, 0, 0)
        return Tally(
            present=present,
            distinct=distinct,
            shortest=shortest,
            longest=longest,
            commonest={row[0]: row[1] for row in rows},
        )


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
        cure = "grant this user SELECT on it" if denied else "mend that in the database"
        raise Unusable(
            f"it cannot be read ({error.diag.message_primary or error}); {cure}"
        ) from None
