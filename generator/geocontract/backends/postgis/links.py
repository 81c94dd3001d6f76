"""A plan's scans and links, as SQL."""

from dataclasses import replace

from geocontract.backends.postgis import clipping, queries, shapes
from geocontract.backends.postgis.measures import Measures
from geocontract.backends.postgis.rows import Rows
from geocontract.backends.postgis.selections import Compiler
from geocontract.backends.postgis.statement import all_of
from geocontract.backends.postgis.table import ROW
from geocontract.contract.layers import LONLAT, Field
from geocontract.contract.predicates import converse
from geocontract.query.plan import Column, Link, Scan
from geocontract.query.selections import Selection

_FEW_ZONES = 100


class Leaves:
    """A plan's column `name` is the column `_name` of the rows that are searched and joined."""

    def __init__(self, compiler: Compiler) -> None:
        self._compiler, self._statement = compiler, compiler.statement
        self._clippings: dict[Link, clipping.Clipping] = {}

    def scan(self, scan: Scan) -> str:
        rows = self._rows(scan)
        found, names = rows.select(), {name: f"_{name}" for name in scan.columns}
        for name in (name for name, column in scan.columns.items() if column == "distance"):
            assert isinstance(scan.target, Selection)
            found, names[name] = self._compiler.measured(scan.target, **rows.columns), "_distance"
        # Two aggregates of one size would otherwise measure it twice.
        return _renamed(names, f"{found} OFFSET 0" if "_distance" not in names.values() else found)

    def link(self, link: Link) -> str:
        zones, members = self._sides(link)
        join, radius_m = self._compiler.join, link.radius_m
        names = {name: f"a_{name}" for name in link.zones.columns if link.shares != "all"}
        names |= {name: f"b_{name}" for name in link.members.columns}
        if link.predicate == "distance":
            names = {name: f"_{name}" for name in link.members.columns} | {"metres": "_distance"}
            pairs = join(members, "nearest", zones, radius_m).distances()
        elif link.predicate == "nearest":
            names = {
                name: {"a": "b", "b": "a"}[column[0]] + column[1:] for name, column in names.items()
            }
            pairs = join(_centroids(members), "nearest", zones, radius_m).nearest_pairs()
        elif link.predicate == "centre":
            centres = replace(members, as_centres=not members.measures.only_points)
            pairs = join(zones, "intersects", centres, None).pairs()
            pairs = f"SELECT DISTINCT ON (b_key) * FROM ({pairs}) pairs ORDER BY b_key, a_id, a_key"
        elif link.predicate not in ("inside", "covers"):
            pairs = join(zones, converse(link.predicate), members, radius_m).pairs()
        elif members.is_points:
            pairs = clipping.first_on_borders(
                self._near(zones, members, None), members, self._statement
            )
        elif link.shares is None and members.measures.kind == "polygon":
            pairs = self._clipping(link).pairs
        else:
            is_merged = any(isinstance(column, Field) for column in link.zones.columns.values())
            is_distinct = not (link.shares == "all" or is_merged or radius_m)
            columns = list(dict.fromkeys([*names.values(), "b_key"]))
            pairs = self._clipping(link).shares(columns, is_distinct=is_distinct)
            names |= {"inside": "inside"} if link.shares else {}
        return _renamed(names, pairs)

    def _rows(self, scan: Scan) -> Rows:
        rows = self._compiler.rows(scan.target)
        named = {
            f"_{name}": column for name, column in scan.columns.items() if column != "distance"
        }
        return rows.with_columns(**{name: _value(rows, column) for name, column in named.items()})

    def _sides(self, link: Link) -> tuple[Rows, Rows]:
        """Rows of one layer are never paired if they have the same `_self`, or else `_key`."""
        zones, members = self._rows(link.zones), self._rows(link.members)
        if link.pairs_itself:
            return zones.with_columns(_self="0"), members.with_columns(_self="1")
        if not (link.merged and zones.shares_layer(members)):
            return zones, members
        merged, field = self._compiler.rows(link.merged[0]), link.merged[1]
        is_merged = all_of([*merged.conditions, *merged.listed])
        family = f"CASE WHEN {is_merged} THEN {_value(merged, field)} END"
        return zones.with_columns(_self=family), members.with_columns(_self=family)

    def _clipping(self, link: Link) -> clipping.Clipping:
        """Shares by zone and overall come from the same pieces."""
        if (key := replace(link, shares=None)) not in self._clippings:
            zones, members = self._sides(link)
            zones = self._near(zones, members, link.radius_m)
            columns = link.members.columns.items()
            sizes = {f"_{name}": f for name, f in columns if isinstance(f, Field) and f.is_size}
            self._clippings[key] = clipping.Clipping(
                self._buffers(zones, link.radius_m) if link.radius_m else zones,
                members,
                sizes,
                self._statement,
                parts_borders=link.predicate == "inside",
            )
        return self._clippings[key]

    def _near(self, zones: Rows, members: Rows, radius_m: float | None) -> Rows:
        """Each zone is a search, so where they far outnumber the members, the idle ones go."""
        if not zones.table or zones.count() <= max(_FEW_ZONES, 2 * members.count()):
            return zones
        join = self._compiler.join(
            zones, "dwithin" if radius_m else "intersects", members, radius_m
        )
        near = f"{zones.key} IN (SELECT _key FROM {self._statement.step('near', join.matches())})"
        return zones.among(near, members.count)

    def _buffers(self, zones: Rows, radius_m: float) -> Rows:
        """They are made in memory, since the database has no buffer that is true to the ground."""
        import numpy as np
        import shapely

        from geocontract.backends.geometry import buffers
        from geocontract.backends.geometry.operand import Operand

        # A row's address may change between two statements, so a buffer is known by its shape.
        digest, zones = shapes.digest(zones.raw), zones.located()
        found = self._compiler.run(queries.shapes(zones.with_columns(_digest=digest)))
        stored = {row["_digest"]: row["wkb"] for row in found}
        owners, polygons = np.arange(0), np.empty(0, object)
        if stored:
            centres = Operand.of(
                shapely.from_wkb([*stored.values()]), zones.measures.crs, zones.measures.kind
            )
            owners, polygons = buffers.around(centres, radius_m, self._compiler.deadline)
        digests = self._statement.bind(np.array([*stored])[owners].tolist(), "text[]")
        wkb = self._statement.bind(shapely.to_wkb(polygons).tolist(), "bytea[]")
        metres = self._statement.bind(radius_m, "float8")
        # That of a shape that was written meanwhile is the database's own, and a little less true.
        own = f"ST_Buffer({zones.measures.lonlat('raw')}::geography, {metres}, 32)::geometry"
        source = f"""(SELECT zones.*, coalesce(ST_GeomFromWKB(wkb, {LONLAT}), {own}) AS buffer
    FROM ({zones.select(raw=zones.raw, digest=digest)}) zones
    FULL JOIN unnest({digests}, {wkb}) made(digest, wkb) USING (digest) OFFSET 0)"""
        made = zones.over(source, raw=f"{ROW}.buffer", is_copy=True, has_large=False)
        made = replace(made, measures=Measures(LONLAT, "polygon"), count=lambda: len(polygons))
        return made.where(f"{ROW}.raw IS NOT NULL")


def _value(rows: Rows, column: Column) -> str:
    table = rows.table
    if column in ("key", "id"):
        return rows.columns[f"_{column}"]
    if column == "label":
        label = table and table.layer.label
        return table.value(table.layer.fields[label]) if table and label else "NULL::text"
    assert table
    if isinstance(column, Field):
        return table.value(column)
    return (
        table.origin.place(ROW).sortable
        if column == "place"
        else f"coalesce({table.located}, false)"
    )


def _centroids(rows: Rows) -> Rows:
    if rows.measures.only_points:
        return rows
    points = rows.located().select(raw=rows.measures.centroid(rows.shape()))
    measures = Measures(LONLAT, "point", only_points=True)
    return rows.over(f"({points} OFFSET 0)", raw=f"{ROW}.raw", measures=measures, has_large=False)


def _renamed(names: dict[str, str], select: str) -> str:
    return (
        f"SELECT {', '.join(f'{old} AS {new}' for new, old in names.items())} FROM ({select}) found"
    )
