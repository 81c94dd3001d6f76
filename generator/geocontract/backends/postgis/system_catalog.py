"""Tables and views, as the system catalog describes them."""

from collections.abc import Iterable
from dataclasses import dataclass

from geocontract.backends.checks import Column, kind_of, mismatch
from geocontract.backends.postgis.statement import quoted
from geocontract.backends.postgis.transaction import Transaction
from geocontract.contract import wording
from geocontract.contract.layers import LONLAT, FieldType, Layer, LayerKind

TYPES: dict[str, FieldType] = {
    **dict.fromkeys(["text", "varchar", "bpchar", "char", "name", "citext", "uuid"], "string"),
    **dict.fromkeys(["time", "timetz", "enum"], "string"),
    **dict.fromkeys(["int2", "int4", "int8"], "integer"),
    **dict.fromkeys(["float4", "float8", "numeric"], "number"),
    **dict.fromkeys(["timestamp", "timestamptz"], "datetime"),
    "bool": "boolean",
    "date": "date",
}

# `beneath` is the relation and all that gives it rows: its children, and what a view selects from.
_RELATION = """
WITH RECURSIVE found AS (
  SELECT c.oid, nspname, relname, relkind
  FROM unnest($1::text[]) WITH ORDINALITY spelling(name, rank)
  JOIN pg_class c ON c.oid = to_regclass(name) JOIN pg_namespace n ON n.oid = relnamespace
  WHERE relkind IN ('r', 'p', 'v', 'm', 'f') ORDER BY rank LIMIT 1),
beneath AS (
  SELECT oid FROM found
  UNION SELECT under FROM beneath, LATERAL (
    SELECT inhrelid FROM pg_inherits WHERE inhparent = beneath.oid
    UNION SELECT refobjid FROM pg_rewrite rule
    JOIN pg_class viewed ON viewed.oid = ev_class AND relkind = 'v'
    JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = rule.oid
    WHERE ev_class = beneath.oid AND refclassid = 'pg_class'::regclass) step(under))
SELECT oid::bigint, nspname, relname, relkind::text, lower.*,
  EXISTS (SELECT FROM pg_inherits WHERE inhparent = found.oid) AS has_children
FROM found, LATERAL (
  SELECT bool_or(relkind = 'f') AS is_remote, bool_or(relrowsecurity) AS has_policies,
    bool_or(row_security_active(oid)) AS hides_rows
  FROM beneath JOIN pg_class USING (oid)) lower
"""
_COLUMNS = """
SELECT attname AS name, CASE WHEN base.typtype = 'e' THEN 'enum' ELSE base.typname END AS native,
  CASE WHEN is_spatial THEN postgis_typmod_srid(modifier) END AS srid,
  CASE WHEN is_spatial THEN postgis_typmod_type(modifier) END AS geometry_type,
  attnotnull AND i.is_unique AS is_unique, i.is_primary, i.is_indexed,
  (SELECT NOT collisdeterministic FROM pg_collation WHERE oid = attcollation) AS is_inexact
FROM pg_attribute
JOIN pg_type own ON own.oid = atttypid
JOIN pg_type base ON base.oid = CASE WHEN own.typtype = 'd' THEN own.typbasetype ELSE own.oid END,
LATERAL (SELECT greatest(atttypmod, own.typtypmod) AS modifier,
  base.typname IN ('geometry', 'geography') AS is_spatial) declared,
LATERAL (
  SELECT bool_or(indisprimary AND indnkeyatts = 1) AS is_primary,
    bool_or(indisunique AND indnkeyatts = 1) AS is_unique,
    bool_or(amname IN ('gist', 'spgist') OR NOT is_spatial) AS is_indexed
  FROM pg_index JOIN pg_class ix ON ix.oid = indexrelid JOIN pg_am am ON am.oid = ix.relam
  WHERE indrelid = attrelid AND indkey[0] = attnum AND indisvalid AND indpred IS NULL) i
WHERE attrelid = $1::bigint::oid AND attnum > 0 AND NOT attisdropped
ORDER BY attnum
"""
# A catalog row's xmin changes when it is written. Indexes, children and a view's query depend
# on the relation.
_VERSION = """
SELECT string_agg(concat_ws(' ', oid, xmin,
  (SELECT sum(xmin::text::bigint) FROM pg_attribute WHERE attrelid = c.oid),
  (SELECT sum(xmin::text::bigint) FROM pg_depend
   WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid)), ',' ORDER BY oid)
FROM pg_class c WHERE oid = ANY(ARRAY(SELECT to_regclass(name)::oid FROM unnest($1::text[]) name))
"""


@dataclass(frozen=True, kw_only=True)
class GeometryColumn:
    name: str = ""
    made_from: tuple[str, ...] = ()
    """In place of a name: the columns of a plain table that hold x and y, or else WKT."""
    is_geography: bool = False
    srid: int | None
    """None if the column does not fix one. The rows must then be asked."""
    type: str

    @property
    def kind(self) -> LayerKind | None:
        return kind_of(self.type)

    def sql(self, row: str) -> str:
        parts = [f"nullif(btrim({row}.{quoted(name)}::text), '')" for name in self.made_from]
        if len(parts) == 2:
            return f"ST_Point({parts[0]}::float8, {parts[1]}::float8, {self.srid})"
        if parts:
            return f"ST_SetSRID({parts[0]}::geometry, {self.srid})"  # The cast reads GeoJSON too.
        return f"{row}.{quoted(self.name)}" if self.name else "NULL::geometry"


@dataclass(frozen=True, kw_only=True)
class Relation:
    oid: int
    name: str
    """Quoted, with its schema."""
    columns: dict[str, Column]
    geometries: list[GeometryColumn]
    primary_key: str | None
    unique: frozenset[str]
    """The columns that a constraint keeps distinct and not null."""
    indexed: frozenset[str]
    inexact: frozenset[str]
    """The columns whose collation makes some different texts equal."""
    is_view: bool
    has_row_ids: bool
    """Whether `ctid` tells its rows apart. It starts afresh in each child or partition."""
    is_remote: bool
    """Whether some rows lie in a foreign table, and so change unseen by this server."""
    depends_on_caller: bool
    """Whether a policy or a view's query may read the settings of the transaction."""
    hides_rows: bool
    """Whether row-level security applies to this role."""


def describe(transaction: Transaction, layer: Layer, join: str | None = None) -> Relation:
    """The layer's own table, or that of one of its joins."""
    table = layer.joins[join].table if join else layer.table
    records = transaction.records(_RELATION, [_spellings([table])])
    if not records:
        whose = f"the table of its join {wording.literal(join)}" if join else "its table"
        raise mismatch(layer, f"{whose} does not exist; check `table`, and its letter case")
    (found,) = records
    columns = transaction.records(_COLUMNS, [found["oid"]])

    def those(test: str) -> frozenset[str]:
        return frozenset(column["name"] for column in columns if column[test])

    # Unlike partitions, children are not bound by their parent's constraints.
    is_constrained = found["relkind"] == "p" or not found["has_children"]
    return Relation(
        oid=found["oid"],
        name=quoted(found["nspname"], found["relname"]),
        columns={c["name"]: Column(c["native"], TYPES.get(c["native"])) for c in columns},
        geometries=[
            GeometryColumn(
                name=c["name"],
                is_geography=c["native"] == "geography",
                srid=c["srid"] or (LONLAT if c["native"] == "geography" else None),
                type=c["geometry_type"],
            )
            for c in columns
            if c["geometry_type"]
        ],
        primary_key=min(those("is_primary"), default=None),
        unique=those("is_unique") if is_constrained else frozenset(),
        indexed=those("is_indexed"),
        inexact=those("is_inexact"),
        is_view=found["relkind"] in "vf",
        has_row_ids=found["relkind"] in "rm" and not found["has_children"],
        is_remote=found["is_remote"],
        depends_on_caller=found["relkind"] in "vf" or found["has_policies"],
        hides_rows=found["hides_rows"],
    )


def version(transaction: Transaction, tables: Iterable[str]) -> str:
    """Changes when one of the tables is replaced, reloaded or altered, or gains a child."""
    return str(transaction.value(_VERSION, [_spellings(tables)]))


def _spellings(tables: Iterable[str]) -> list[str]:
    """A name with a dot is first read as schema and table, and then as a table's whole name."""
    return [
        quoted(*parts)
        for table in tables
        for parts in [
            *((table[:at], table[at + 1 :]) for at, each in enumerate(table) if each == "."),
            (table,),
        ]
        if all(parts)
    ]
