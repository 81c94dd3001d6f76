"""A layer as one expression for FROM: its table, joined, located and narrowed to a caller's rows.

PostgreSQL folds such a subquery into the statement around it, so the table's indexes serve.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from geocontract.backends.postgis import shapes
from geocontract.backends.postgis.columns import StoredColumn, literal
from geocontract.backends.postgis.layer_tables import LayerTables
from geocontract.backends.postgis.statement import all_of, quoted
from geocontract.backends.postgis.system_catalog import GeometryColumn, Relation
from geocontract.contract.layers import Layer, LayerKind
from geocontract.geo import crs, crs_bounds

# The columns that a subquery adds. The space keeps them clear of a table's own.
_BOX, _SHAPE, _UNKNOWN = "geocontract box", "geocontract shape", "geocontract unknown"
_KEPT, _PLACE = "geocontract kept", "geocontract place"
_LAST_LONGITUDE = crs.WORLD_AND_ROUNDING[0]


def is_of_kind(stored: str, kind: LayerKind) -> str:
    dimension = crs_bounds.DIMENSIONS[kind]
    return f"ST_Dimension({stored}::geometry) = {dimension} AND NOT ST_IsEmpty({stored}::geometry)"


@dataclass(frozen=True, kw_only=True)
class Source:
    tables: LayerTables
    locator: "Source | None" = None
    scope: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By column, the values, as text, that a row must have one of."""
    impossible: tuple[str, ...] = ()
    """The boxes, as text, of shapes that the CRS cannot hold. Those rows have no geometry."""
    passes_180: bool = False
    is_curved: bool = False
    has_settings: bool = False
    """Whether the caller gave some, by which a view may hide rows."""

    @property
    def layer(self) -> Layer:
        return self.tables.layer

    @property
    def relation(self) -> Relation:
        return self.tables.own

    @property
    def id_column(self) -> str:
        return self.layer.id or self.relation.primary_key or ""

    @property
    def geometry_column(self) -> GeometryColumn:
        """Of the locator, if there is one."""
        found = (self.locator or self).tables.geometry
        assert found
        return found

    @property
    def relations(self) -> list[Relation]:
        located = self.locator.relations if self.locator else []
        return [self.relation, *self.tables.lookups.values(), *located]

    def column(self, row: str, name: str, join: str | None = None) -> StoredColumn:
        """As the statement around this source sees it."""
        alias = f"geocontract {self._joined.index((join, name))}" if join else name
        return self._column(f"{row}.{quoted(alias)}", name, join)

    def key_of(self, row: str, join: str) -> StoredColumn:
        """The key in a row of a join's own table."""
        key = self.layer.joins[join].key
        return self._column(f"{row}.{quoted(key)}", key, join)

    def indexed(self, row: str) -> str:
        """What the spatial index knows. Its box holds the row's shape."""
        return f"{row}.{quoted(self.geometry_column.name if self._is_plain else _BOX)}"

    def carried(self, row: str) -> str:
        return f"{row}.{quoted(self.geometry_column.name if self._is_plain else _SHAPE)}"

    def guarded(self, row: str, value: str) -> str:
        """Null in a hidden row. An error in a test that ran before the scope's would tell of it."""
        is_scoped = self.scope or (self.locator and self.locator.scope)
        return f"CASE WHEN {row}.{quoted(_KEPT)} THEN {value} END" if is_scoped else value

    def unknown_key(self, row: str) -> str:
        """Of a located row: its key if that names no feature, else empty. Null if it has none."""
        return f"{row}.{quoted(_UNKNOWN)}"

    def place(self, row: str) -> StoredColumn:
        """Of a located row: the id of its feature, or null if it has none."""
        assert self.locator
        return replace(self.locator.column(row, self.locator.id_column), sql=f'{row}."{_PLACE}"')

    def raw(self, row: str) -> str:
        return self.carried(row) + ("::geometry" if self.geometry_column.is_geography else "")

    def straight(self, raw: str) -> str:
        return f"ST_CurveToLine({raw})" if self.is_curved else raw

    def geometry(self, row: str) -> str:
        """Flat, straight-edged and valid. Costly, so it is used only after the box test."""
        return self._valid(self.raw(row))

    @cached_property
    def sql(self) -> str:
        if self._is_plain:
            return self.relation.name
        if self.locator:
            return f"({self._located(self.locator)})"
        stored = self.geometry_column.sql("own")
        kept, shape = [], stored
        if self.layer.skips_other_geometries:
            kept.append(is_of_kind(stored, self.layer.kind))
        if self.impossible:
            boxes = literal(list(self.impossible), "text[]")
            shape = f"CASE WHEN Box2D({stored})::text <> ALL({boxes}) THEN {stored} END"
        if not self.passes_180:
            return f"({self._select({_BOX: stored, _SHAPE: shape}, kept)})"
        # The index finds the rows that stay where they are. The rest are wrapped as they are read.
        passes = f"ST_XMax({shape}) > {_LAST_LONGITUDE}"
        staying = self._select({_BOX: stored, _SHAPE: shape}, [*kept, f"({passes}) IS NOT TRUE"])
        wrapped = f"ST_CollectionExtract(ST_WrapX({self._valid(stored)}, 180, -360))"
        east = f"{stored} && ST_MakeEnvelope(180, -91, 361, 91)"
        moved = self._select({_BOX: wrapped, _SHAPE: wrapped}, [*kept, east, passes])
        return f"({staying}\n    UNION ALL {moved})"

    @cached_property
    def _is_plain(self) -> bool:
        is_narrowed = self.scope or self.layer.skips_other_geometries
        is_moved = (
            self.locator or self.impossible or self.passes_180 or self.geometry_column.made_from
        )
        return not (self.tables.lookups or is_narrowed or is_moved)

    @cached_property
    def _joined(self) -> list[tuple[str | None, str | None]]:
        return [(each.join, each.column) for each in self.layer.fields.values() if each.join]

    def _valid(self, raw: str) -> str:
        straight = self.straight(raw)
        return straight if self.layer.geometry == "point" else shapes.valid(straight)

    def _column(self, sql: str, name: str, join: str | None) -> StoredColumn:
        relation = self.tables.lookups[join] if join else self.relation
        return StoredColumn(sql, relation.columns[name], name in relation.inexact)

    def _inner(self, name: str, join: str | None = None) -> StoredColumn:
        """As the subquery itself sees it."""
        row = f"lookup_{list(self.tables.lookups).index(join)}" if join else "own"
        return self._column(f"{row}.{quoted(name)}", name, join)

    def _in_scope(self, row: str) -> list[str]:
        return [
            self.column(row, name).is_one_of(values, literal) for name, values in self.scope.items()
        ]

    def _select(self, added: dict[str, str], conditions: list[str], join: str = "") -> str:
        # Only what is used is named, since the role may have no right to the other columns.
        own = {self.id_column, *(f.column for f in self.layer.fields.values() if not f.join)}
        columns = [f"own.{quoted(name)}" for name in sorted(filter(None, own))]
        if self.relation.has_row_ids and self.id_column not in self.relation.unique:
            columns.append("own.ctid")
        for number, (lookup_name, name) in enumerate(self._joined):
            columns.append(f'{self._inner(str(name), lookup_name).sql} AS "geocontract {number}"')
        kept = all_of([*self._in_scope("own"), *conditions])
        added = {**added, _KEPT: f"({kept})"}
        columns += [f"{value} AS {quoted(name)}" for name, value in added.items()]
        tables = [f"{self.relation.name} own"]
        for number, (name, lookup) in enumerate(self.tables.lookups.items()):
            key = self.key_of(f"lookup_{number}", name)
            same = self._inner(self.layer.joins[name].column).same_key(key)
            tables.append(f"LEFT JOIN {lookup.name} lookup_{number} ON {same}")
        return f"""SELECT {", ".join(columns)}
    FROM {" ".join(tables)}{join} WHERE {kept}"""

    def _located(self, locator: "Source") -> str:
        assert self.layer.located_by
        code = self._inner(self.layer.located_by.column, self.layer.located_by.join)
        place = locator.column("place", locator.id_column)
        # Behind this fence, the point is found once for a feature and not for each of its rows.
        inside = f"SELECT ST_PointOnSurface({locator.geometry('place')}) AS point OFFSET 0"
        join = f"""
    LEFT JOIN ({locator.sql} place CROSS JOIN LATERAL ({inside}) inside)
    ON {code.same_key(place)}"""
        # A row is hidden with its feature, and a policy or view may hide one that is not found.
        kept, relation = [], locator.relation
        if self.layer.skips_other_geometries:
            kept.append(f"{place.sql} IS NOT NULL")
        elif relation.hides_rows or (self.has_settings and relation.depends_on_caller):
            kept.append(f"({place.sql} IS NOT NULL OR {code.sql} IS NULL)")
        elif locator.scope:
            named = code.same_key(locator.column("other", locator.id_column))
            hidden = f"""SELECT FROM {relation.name} other
      WHERE {named} AND ({all_of(locator._in_scope("other"))}) IS NOT TRUE"""
            kept.append(f"({place.sql} IS NOT NULL OR NOT EXISTS ({hidden}))")
        unknown = f"CASE WHEN {place.sql} IS NULL THEN nullif({code.text}, '') ELSE '' END"
        added = {_BOX: locator.indexed("place"), _SHAPE: "inside.point", _PLACE: place.sql}
        return self._select({**added, _UNKNOWN: unknown}, kept, join)
