"""Layers in PostGIS tables and views, as the catalogue describes them."""

from dataclasses import dataclass
from typing import Any

from psycopg import Connection

from geocontract.backends import meshes
from geocontract.backends.checks import Column, Stored, kind_of, mismatch
from geocontract.contract.layers import LONLAT, FieldType, Layer

_TYPES: dict[str, FieldType] = {
    **dict.fromkeys(["text", "varchar", "bpchar", "char", "name", "citext", "uuid"], "string"),
    **dict.fromkeys(["time", "timetz", "enum"], "string"),
    **dict.fromkeys(["int2", "int4", "int8"], "integer"),
    **dict.fromkeys(["float4", "float8", "numeric"], "number"),
    **dict.fromkeys(["timestamp", "timestamptz"], "datetime"),
    "bool": "boolean",
    "date": "date",
}
SPATIAL = ("geometry", "geography")

# A name with a dot is first read as schema and table, and then as a table with a dot in its name.
_RELATION = """
SELECT c.oid::bigint, n.nspname, c.relname, c.relkind::text
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
  AND (n.nspname || '.' || c.relname = %(name)s
       OR (c.relname = %(name)s AND pg_table_is_visible(c.oid)))
ORDER BY c.relname = %(name)s LIMIT 1
"""
_COLUMNS = """
SELECT a.attname, CASE WHEN base.typtype = 'e' THEN 'enum' ELSE base.typname END, modifier,
  CASE WHEN base.typname = ANY(%(spatial)s) THEN postgis_typmod_srid(modifier) END,
  CASE WHEN base.typname = ANY(%(spatial)s) THEN postgis_typmod_type(modifier) END,
  a.attnotnull, coalesce(i.is_primary, false), coalesce(i.is_unique, false),
  coalesce(i.is_spatial, false)
FROM pg_attribute a
JOIN pg_type own ON own.oid = a.atttypid
JOIN pg_type base ON base.oid = CASE WHEN own.typtype = 'd' THEN own.typbasetype ELSE own.oid END,
LATERAL (SELECT greatest(a.atttypmod, own.typtypmod) AS modifier) declared,
LATERAL (
  SELECT bool_or(indisprimary AND indnkeyatts = 1) AS is_primary,
    bool_or(indisunique AND indnkeyatts = 1) AS is_unique,
    bool_or(amname IN ('gist', 'spgist')) AS is_spatial
  FROM pg_index JOIN pg_class ix ON ix.oid = indexrelid JOIN pg_am am ON am.oid = ix.relam
  WHERE indrelid = a.attrelid AND indkey[0] = a.attnum AND indisvalid AND indpred IS NULL) i
WHERE a.attrelid = %(oid)s::oid AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum
"""


@dataclass(frozen=True, kw_only=True)
class Relation:
    oid: int
    schema: str
    name: str
    is_view: bool
    has_row_ids: bool
    """Whether `ctid` tells its rows apart."""
    geometry_column: str
    is_geography: bool
    is_indexed: bool
    unique: frozenset[str]
    """The columns that a constraint keeps distinct and not null."""
    stored: Stored
    """Its `epsg` is None if the column does not fix one. The rows must then be asked."""


def describe(connection: Connection[Any], layer: Layer) -> Relation:
    found = connection.execute(_RELATION, {"name": layer.table}).fetchone()
    if found is None:
        raise mismatch(layer, "its table does not exist; check `table`, and its letter case")
    oid, schema, name, relkind = found
    rows = connection.execute(_COLUMNS, {"oid": oid, "spatial": list(SPATIAL)}).fetchall()
    spatial = [r for r in rows if r[1] in SPATIAL and layer.geometry_column in (None, r[0])]
    if len(spatial) != 1:
        several = "it has several geometry columns; set `geometry_column`"
        missing = "its geometry column is missing; check `geometry_column`"
        raise mismatch(layer, several if spatial else missing)
    column, storage, _, srid, geometry_type, _, _, _, is_indexed = spatial[0]
    if meshes.is_named(geometry_type):
        raise mismatch(layer, meshes.PROBLEM)
    is_geography = storage == "geography"
    return Relation(
        oid=oid,
        schema=schema,
        name=name,
        is_view=relkind in "vf",
        has_row_ids=relkind in "rm",
        geometry_column=column,
        is_geography=is_geography,
        is_indexed=is_indexed,
        unique=frozenset(row[0] for row in rows if row[5] and row[7]),
        stored=Stored(
            columns={row[0]: Column(row[1], _TYPES.get(row[1])) for row in rows},
            epsg=srid or (LONLAT if is_geography else None),
            kind=kind_of(geometry_type),
            key=next((row[0] for row in rows if row[6]), None),
        ),
    )
