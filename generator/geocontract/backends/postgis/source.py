"""A layer as one expression for FROM: its table, joined, located and narrowed to a caller's rows.

PostgreSQL folds such a subquery into the statement around it, so the table's indexes serve.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from geocontract.backends import checks
from geocontract.backends.postgis import antimeridian, keys, shapes
from geocontract.backends.postgis.column_sql import StoredColumn
from geocontract.backends.postgis.layer_tables import LayerTables
from geocontract.backends.postgis.statement import all_of, literal, quoted
from geocontract.backends.postgis.system_catalog import GeometryColumn, Relation
from geocontract.contract.layers import LONLAT, Layer
from geocontract.geo.antimeridian import world_map

# The columns that a subquery adds. The space keeps them clear of a table's own.
_BOX, _SHAPE, _UNKNOWN = "geocontract box", "geocontract shape", "geocontract unknown"
_ID, _PLACE = "geocontract id", "geocontract place"
CURVES = "CURVE|CIRCULAR|SURFACE|COLLECTION"
_NO_GEOMETRY = GeometryColumn(srid=LONLAT, type="Point")


@dataclass(frozen=True, kw_only=True)
class Source:
    tables: LayerTables
    locator: "Source | None" = None
    scope: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By column, the values, as text, that a row must have one of."""
    joined_scopes: "Mapping[str, Sequence[Source]]" = field(default_factory=dict)
    """By join, the layers on its table of which the caller sees only some rows."""
    is_private: bool = False
    """Whether a policy or a view may hide rows by the caller's settings."""
    key_columns: tuple[str, ...] = ()
    """Those by which it locates another layer, if that is not by its id."""
    impossible: tuple[str, ...] = ()
    """The boxes, as text, of shapes that the CRS cannot hold. Those rows have no geometry."""
    cuts: Mapping[str, str] | None = None
    """By digest, the shapes that cross the antimeridian, cut. None if none crosses or passes it."""
    is_curved: bool = False
    """Whether some shape may be."""

    @property
    def layer(self) -> Layer:
        return self.tables.layer

    @property
    def relation(self) -> Relation:
        return self.tables.own

    @property
    def id_column(self) -> str:
        """Empty for a table with no geometry and no key, whose rows go by their values."""
        return self.layer.id or self.relation.primary_key or ""

    @property
    def geometry_column(self) -> GeometryColumn:
        """Of the locator, if there is one."""
        return (self.locator or self).tables.geometry or _NO_GEOMETRY

    @property
    def relations(self) -> list[Relation]:
        others = [self.locator, *(each for some in self.joined_scopes.values() for each in some)]
        beyond = [relation for other in others if other for relation in other.relations]
        return [self.relation, *self.tables.lookups.values(), *beyond]

    def id(self, row: str) -> StoredColumn:
        if self.id_column:
            return self.column(row, self.id_column)
        return StoredColumn(f"{row}.{quoted(_ID)}", checks.Column("int8", "integer"))

    def column(self, row: str, name: str, join: str | None = None) -> StoredColumn:
        """As the statement around this source sees it."""
        alias = f"geocontract {self._joined.index((join, name))}" if join else name
        return self.tables.column(f"{row}.{quoted(alias)}", name, join)

    def key_of(self, row: str, join: str) -> StoredColumn:
        """The key in a row of a join's own table."""
        key = self.layer.joins[join].key
        return self.tables.column(f"{row}.{quoted(key)}", key, join)

    def lookup_rows(self, row: str, join: str) -> list[str]:
        """Tests that leave of a join's own table the rows that the caller may see."""
        return [test for each in self.joined_scopes.get(join, ()) for test in each._shown(row)]

    def place_key(self, row: str) -> StoredColumn:
        """What a located row's key is compared with, in a row of `places`."""
        assert self.layer.located_by
        by, places = self.layer.located_by, self.places
        return keys.compared([places.column(row, n) for n in by.key or [places.id_column]], by)

    @cached_property
    def places(self) -> "Source":
        assert self.locator and self.layer.located_by
        return replace(self.locator, key_columns=self.layer.located_by.key)

    def place(self, row: str) -> StoredColumn:
        """Of a located row: the id of its feature, or null if it has none."""
        return replace(self.places.id(row), sql=f"{row}.{quoted(_PLACE)}")

    def unknown_key(self, row: str) -> str:
        """Of a located row: its key if that names no feature, else empty. Null if it has none."""
        return f"{row}.{quoted(_UNKNOWN)}"

    def indexed(self, row: str) -> str:
        """What the spatial index knows. Its box holds the row's shape."""
        return f"{row}.{quoted(self.geometry_column.name if self._is_plain else _BOX)}"

    def carried(self, row: str) -> str:
        return f"{row}.{quoted(self.geometry_column.name if self._is_plain else _SHAPE)}"

    def raw(self, row: str) -> str:
        return self.carried(row) + ("::geometry" if self.geometry_column.is_geography else "")

    def straight(self, raw: str) -> str:
        if not self.is_curved:
            return raw
        is_curve = f"GeometryType({raw}) ~ '{CURVES}'"
        return f"CASE WHEN {is_curve} THEN ST_CurveToLine({raw}) ELSE {raw} END"

    def geometry(self, row: str) -> str:
        """Flat, straight-edged and valid. Costly, so it is used only after the box test."""
        straight = self.straight(self.raw(row))
        return straight if self.layer.kind == "point" else shapes.valid(straight)

    @property
    def is_scoped(self) -> bool:
        return bool(self.scope or self.joined_scopes or (self.locator and self.locator.scope))

    @cached_property
    def sql(self) -> str:
        if self._is_plain:
            return self.relation.name
        if self.locator:
            return f"({self._located()})"
        stored = shape = self.geometry_column.sql("own")
        if self.impossible:
            boxes = literal(list(self.impossible), "text[]")
            shape = f"CASE WHEN Box2D({stored})::text <> ALL({boxes}) THEN {stored} END"
        if self.cuts is None:
            return f"({self._select({_BOX: stored, _SHAPE: shape}, [])})"
        return self._with_cuts(stored, shape, self.cuts)

    def _with_cuts(self, stored: str, shape: str, cuts: Mapping[str, str]) -> str:
        """The index finds the rows that stay as they are. The rest are moved once a statement."""
        world, geometry = world_map(self.layer.crs), f"{stored}::geometry"
        assert world
        crosses = antimeridian.needs_cut(f"({shape})::geometry", world)
        staying = self._select({_BOX: stored, _SHAPE: shape}, [f"{crosses} IS NOT TRUE"])
        cut = antimeridian.cut(geometry, world, cuts)
        cut += "::geography" if self.geometry_column.is_geography else ""
        moved = self._select(
            {_BOX: "cut.shape", _SHAPE: "cut.shape"},
            [antimeridian.suspects(geometry, world), crosses],
            f", LATERAL (SELECT {cut} AS shape OFFSET 0) cut",
        )
        return f"({staying}\n    UNION ALL (WITH moved AS MATERIALIZED ({moved}) TABLE moved))"

    @cached_property
    def _is_plain(self) -> bool:
        is_narrowed = self.scope or self.tables.kept("own")
        is_moved = self.locator or self.impossible or self.cuts is not None
        return bool(self.geometry_column.name) and not (
            self.tables.lookups or is_narrowed or is_moved
        )

    @cached_property
    def _joined(self) -> list[tuple[str | None, str | None]]:
        return [(each.join, each.column) for each in self.layer.fields.values() if each.join]

    def _inner(self, name: str, join: str | None = None) -> StoredColumn:
        """As the subquery itself sees it."""
        row = f"lookup_{list(self.tables.lookups).index(join)}" if join else "own"
        return self.tables.column(f"{row}.{quoted(name)}", name, join)

    def _in_scope(self, row: str) -> list[str]:
        return [
            self.column(row, name).is_one_of(values, literal) for name, values in self.scope.items()
        ]

    def _shown(self, row: str) -> list[str]:
        """Tests that the caller may see a row of the layer's own table."""
        if not (self.locator and (self.locator.scope or self.locator.is_private)):
            return self._in_scope(row)
        seen = f"SELECT {self.id('seen').sql} FROM {self.sql} seen"
        return [*self._in_scope(row), f"{self.id(row).sql} IN ({seen})"]

    def _select(self, added: dict[str, str], conditions: list[str], join: str = "") -> str:
        # Only what is used is named, since the role may have no right to the other columns.
        own = {self.id_column, *(f.column for f in self.layer.fields.values() if not f.join)}
        columns = [f"own.{quoted(n)}" for n in sorted(filter(None, {*own, *self.key_columns}))]
        if self.relation.has_row_ids and self.id_column not in self.relation.unique:
            columns.append("own.ctid")
        for number, (lookup_name, name) in enumerate(self._joined):
            columns.append(f'{self._inner(str(name), lookup_name).sql} AS "geocontract {number}"')
        if not self.id_column:
            # Unlike a row's number, a digest of its values never comes to name another row.
            values = [self._inner(name).zoneless for name in sorted(filter(None, own))]
            values += [self._inner(str(name), lookup).zoneless for lookup, name in self._joined]
            row = f"ROW({', '.join([*values, added.get(_PLACE, 'NULL')])})"
            added = {**added, _ID: f"('x' || md5({row}::text))::bit(52)::bigint"}
        columns += [f"{value} AS {quoted(name)}" for name, value in added.items()]
        tables = [f"{self.relation.name} own"]
        for number, (name, lookup) in enumerate(self.tables.lookups.items()):
            row = f"lookup_{number}"
            same = self._inner(self.layer.joins[name].column).same_key(self.key_of(row, name))
            on = all_of([same, *self.lookup_rows(row, name)])
            tables.append(f"LEFT JOIN {lookup.name} {row} ON {on}")
        kept = all_of([*self._in_scope("own"), *self.tables.kept("own"), *conditions])
        return f"""SELECT {", ".join(columns)}
    FROM {" ".join(tables)}{join} WHERE {kept}"""

    def _located(self) -> str:
        by, places = self.layer.located_by, self.places
        assert by
        code = keys.compared([self._inner(name, by.join) for name in by.columns], by)
        place = places.id("place").sql
        # Behind this fence, the point is found once for a feature and not for each of its rows.
        inside = f"SELECT ST_PointOnSurface({places.geometry('place')}) AS point OFFSET 0"
        join = f"""
    LEFT JOIN ({places.sql} place CROSS JOIN LATERAL ({inside}) inside)
    ON {code.same_key(self.place_key("place"))}"""
        # Where features belong to callers, a row with none may be anybody's.
        kept = []
        if self.layer.skips_other_geometries or places.scope or places.is_private:
            kept.append(f"{place} IS NOT NULL")
        elif places.relation.security.applies:
            kept.append(f"({place} IS NOT NULL OR {code.sql} IS NULL)")
        unknown = f"CASE WHEN {place} IS NULL THEN nullif({code.text}, '') ELSE '' END"
        added = {_BOX: places.indexed("place"), _SHAPE: "inside.point", _PLACE: place}
        return self._select({**added, _UNKNOWN: unknown}, kept, join)
