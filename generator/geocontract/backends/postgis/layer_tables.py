"""The tables behind a layer, and what they declare. Calls, `init` and `verify` all start here."""

from collections.abc import Iterator
from dataclasses import dataclass

from geocontract.backends import checks, meshes
from geocontract.backends.postgis import spatial_refs, system_catalog
from geocontract.backends.postgis.column_sql import StoredColumn
from geocontract.backends.postgis.statement import literal, quoted
from geocontract.backends.postgis.system_catalog import GeometryColumn, Relation
from geocontract.backends.postgis.transaction import Transaction
from geocontract.contract.layers import Layer
from geocontract.geo import crs_bounds


@dataclass(frozen=True)
class LayerTables:
    layer: Layer
    own: Relation
    lookups: dict[str, Relation]
    geometry: GeometryColumn | None
    """None if another layer locates this one, or nothing does."""
    stored: checks.Stored

    def column(self, sql: str, name: str, join: str | None = None) -> StoredColumn:
        relation = self.lookups[join] if join else self.own
        return StoredColumn(sql, relation.columns[name], name in relation.inexact)

    def kept(self, row: str) -> list[str]:
        """Tests that a row of its own table is not one that the spec skips."""
        tests = [
            f"coalesce({self.column(f'{row}.{quoted(name)}', name).text}, '')"
            f" <> ALL({literal(list(texts), 'text[]')})"
            for name, texts in self.layer.skip_rows.items()
            if name in self.own.columns
        ]
        if self.geometry and self.layer.skips_other_geometries:
            shape = f"{self.geometry.sql(row)}::geometry"
            dimension = crs_bounds.DIMENSIONS[self.layer.kind]
            tests.append(f"ST_Dimension({shape}) = {dimension} AND NOT ST_IsEmpty({shape})")
        return tests

    def problems(self) -> Iterator[checks.Problem]:
        """PostgreSQL would read such a date, but perhaps with its day and month exchanged."""
        for name, field in self.layer.fields.items():
            column = self.stored.column(field.column, field.join)
            if field.format and column and column.type == "string":
                text = f"the field {name} has a `format`, which in a database needs a view"
                fix = "read its column with to_date or to_timestamp there"
                yield checks.Problem(("fields", name, "format"), "type-differs", text, fix)


def describe(transaction: Transaction, layer: Layer) -> LayerTables:
    own = system_catalog.describe(transaction, layer)
    lookups = {join: system_catalog.describe(transaction, layer, join) for join in layer.joins}
    geometry = _geometry(layer, own) if layer.has_own_geometry else None
    stored = checks.Stored(
        columns=own.columns,
        crs=spatial_refs.crs_of(transaction, geometry.srid, layer) if geometry else None,
        kind=geometry.kind if geometry and not layer.skips_other_geometries else None,
        key=own.primary_key,
        joins={join: lookup.columns for join, lookup in lookups.items()},
        needs_id=own.primary_key is None and (layer.has_own_geometry or not own.has_row_ids),
        needs_distinct_ids=not own.has_row_ids,
        has_geometry_column=bool(own.geometries),
    )
    return LayerTables(layer, own, lookups, geometry, stored)


def _geometry(layer: Layer, relation: Relation) -> GeometryColumn:
    if not relation.geometries and layer.epsg and (layer.x_column or layer.wkt_column):
        parts = (layer.x_column, layer.y_column) if layer.x_column else (layer.wkt_column,)
        kind = "Point" if layer.x_column else "Geometry"
        return GeometryColumn(srid=layer.epsg, type=kind, made_from=tuple(map(str, parts)))
    found = [each for each in relation.geometries if layer.geometry_column in (None, each.name)]
    if len(found) != 1:
        several = "it has several geometry columns; set `geometry_column`"
        missing = "its geometry column is missing; check `geometry_column`"
        raise checks.mismatch(layer, several if found else missing)
    if meshes.is_named(found[0].type):
        raise checks.mismatch(layer, f"{meshes.PROBLEM}; {meshes.FIX}")
    return found[0]
