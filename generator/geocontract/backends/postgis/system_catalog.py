"""Tables and views, as the system catalog describes them."""

import re
from dataclasses import dataclass

from geocontract.backends.checks import Column, kind_of, mismatch
from geocontract.backends.postgis.row_security import BENEATH, RowSecurity
from geocontract.backends.postgis.statement import literal, quoted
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

_RELATION = """
SELECT c.oid::bigint, nspname, relname, relkind::text,
  EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) AS has_children
FROM unnest($1::text[]) WITH ORDINALITY spelling(name, rank)
JOIN pg_class c ON c.oid = to_regclass(name) JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') ORDER BY rank LIMIT 1
"""
_COLUMNS = """
SELECT attname AS name, CASE WHEN base.typtype = 'e' THEN 'enum' ELSE base.typname END AS native,
  CASE WHEN is_spatial THEN postgis_typmod_srid(modifier) END AS srid,
  CASE WHEN is_spatial THEN postgis_typmod_type(modifier) END AS geometry_type,
  attnotnull AS is_filled, attnotnull AND i.is_unique AS is_unique, i.is_primary, i.is_indexed,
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
# A catalog row's xmin changes when it is written. Indexes, children, policies and a view's query
# depend on the relation.
_VERSION = """(SELECT string_agg(concat_ws(' ', oid, xmin, row_security_active(oid),
  (SELECT sum(xmin::text::bigint) FROM pg_attribute WHERE attrelid = c.oid),
  (SELECT sum(xmin::text::bigint) FROM pg_depend
   WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid)), ',' ORDER BY oid)
  FROM pg_class c WHERE oid = ANY(ARRAY[{}]::oid[] || {}::oid[]))"""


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

    @property
    def may_curve(self) -> bool:
        return not self.is_geography and not re.match("(Multi)?(Point|Line|Polygon)", self.type)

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
    bare_name: str
    columns: dict[str, Column]
    geometries: list[GeometryColumn]
    primary_key: str | None
    unique: frozenset[str]
    """The columns that a constraint keeps distinct and not null."""
    filled: frozenset[str]
    """Those that one keeps not null."""
    indexed: frozenset[str]
    inexact: frozenset[str]
    """The columns whose collation makes some different texts equal."""
    is_view: bool
    has_row_ids: bool
    """Whether `ctid` tells its rows apart. It starts afresh in each child or partition."""
    is_volatile: bool
    """Whether its rows may change with no write here: on another server, or with the clock."""
    depends_on_caller: bool
    """Whether a policy or a view's query may read the settings of the transaction."""
    security: RowSecurity
    premise: str
    """SQL that is true until it is replaced, reloaded or altered, or gains a child."""

    def may_be_called(self, table: str) -> bool:
        return not {self.name, self.bare_name}.isdisjoint(_spellings(table))


def describe(transaction: Transaction, layer: Layer, join: str | None = None) -> Relation:
    """The layer's own table, or that of one of its joins."""
    table = layer.joins[join].table if join else layer.table
    records = transaction.records(_RELATION, [_spellings(table)])
    if not records:
        whose = f"the table of its join {wording.literal(join)}" if join else "its table"
        raise mismatch(layer, f"{whose} does not exist; check `table`, and its letter case")
    (found,) = records
    # The version is of the very snapshot in which the policies are read.
    named = ", ".join(f"to_regclass({literal(name, 'text')})" for name in _spellings(table))
    version = _VERSION.format(named, "ARRAY(SELECT oid FROM found WHERE NOT is_child)")
    select = f"WITH found AS ({BENEATH}) SELECT *, {version} AS version FROM found"
    beneath = transaction.records(select, [found["oid"]])
    live, security = [each for each in beneath if not each["is_copied"]], RowSecurity.of(beneath)
    version = _VERSION.format(named, f"ARRAY{[e['oid'] for e in beneath if not e['is_child']]}")
    columns = transaction.records(_COLUMNS, [found["oid"]])

    def those(test: str) -> frozenset[str]:
        return frozenset(column["name"] for column in columns if column[test])

    # Unlike partitions, children are not bound by their parent's constraints.
    is_constrained = found["relkind"] == "p" or not found["has_children"]
    return Relation(
        oid=found["oid"],
        name=quoted(found["nspname"], found["relname"]),
        bare_name=quoted(found["relname"]),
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
        filled=those("is_filled"),
        indexed=those("is_indexed"),
        inexact=those("is_inexact"),
        is_view=found["relkind"] in "vf",
        has_row_ids=found["relkind"] in "rm" and not found["has_children"],
        is_volatile=any(each["relkind"] == "f" or each["is_volatile"] for each in live),
        depends_on_caller=found["relkind"] in "vf" or security.applies,
        security=security,
        premise=f"{version} = '{beneath[0]['version']}'",
    )


def _spellings(table: str) -> list[str]:
    """A name with a dot is first read as schema and table, and then as a table's whole name."""
    return [
        quoted(*parts)
        for parts in [
            *((table[:at], table[at + 1 :]) for at, each in enumerate(table) if each == "."),
            (table,),
        ]
        if all(parts)
    ]
