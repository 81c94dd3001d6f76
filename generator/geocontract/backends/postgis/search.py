"""Searches of some rows for those related to one probe, each meant to be joined laterally.

The spatial index selects candidates with a padded box. Planar tests with a known error then settle
most of them, and only the rest are made valid and measured on the ellipsoid.
"""

from dataclasses import replace
from functools import cached_property

from geocontract.backends.postgis import boxes, measures, planar, shapes
from geocontract.backends.postgis.rows import MANY_VERTICES, Rows
from geocontract.backends.postgis.statement import Statement, let
from geocontract.backends.postgis.table import ROW
from geocontract.contract.predicates import DISTANCE_PREDICATES, converse, must_be_whole
from geocontract.geo import crs_bounds, edges

PROBE = "p"
RAW, MOVED = f"{ROW}.raw", f"{PROBE}.moved"
# Up to this many rows may be copied and scanned, in place of a search of the table's index.
_FEW = 500
HANDFUL = 32
# A probe's outline is simplified to this share of its size.
_COARSENESS = 0.0005
# Bows are overstated at least fourfold, so one under this is a millimetre or two.
_NEGLIGIBLE_BOW_M = 0.01


class Search:
    """For the pairs of which *probe, predicate, row* holds."""

    def __init__(self, probes: Rows, predicate: str, rows: Rows, statement: Statement) -> None:
        self.probes, self.rows, self._statement = probes, rows, statement
        self._is_distance = predicate in DISTANCE_PREDICATES
        self._predicate = "intersects" if self._is_distance else predicate
        self._is_repeated = probes.count() > 1
        if self._is_repeated and rows.table and rows.table.is_indexed:
            statement.repeats_a_search = True
        self.crs = crs_bounds.common_frame(probes.measures.crs, probes.is_points, rows.measures.crs)
        """That of `MOVED`, in which the planar predicates are tested."""

    @property
    def outer(self) -> str:
        """The probes, for FROM."""
        probes, source = self.probes, self.probes.measures.crs
        whole = must_be_whole(self._predicate)
        moved = shapes.moved("shape", source, self.crs, is_points=probes.is_points, whole=whole)
        select = probes.located().select(shape=probes.shape())
        select = f"SELECT *, {moved} AS moved FROM ({select} OFFSET 0) shaped OFFSET 0"
        columns, size = [], shapes.diagonal("moved")
        if self._metric:
            # The allowance is for rounding, or for a datum shift that does not quite reverse.
            bow = f"{self._metric.bow_m(size)} + {0.001 if source == self.crs else 2}"
            flat = self._metric.flat("moved", "moved")
            flat = f"CASE WHEN ST_NPoints(moved) <= {MANY_VERTICES} THEN {flat} END"
            columns += [f"{bow} AS bow", f"{flat} AS flat"]
        if self._has_outline:
            # Simplifying a polygon drops its small holes, but they stay in a set of lines.
            lines = """CASE WHEN GeometryType(moved) ~ 'POLYGON' THEN ST_Boundary(moved)
      WHEN GeometryType(moved) ~ 'LINE' THEN moved END"""
            columns += [
                f"ST_Simplify({lines}, {size} * {_COARSENESS}, true) AS outline",
                f"ST_Simplify(moved, {size} * {_COARSENESS}, true) AS coarse",
                f"{size} * {3 * _COARSENESS} AS slack",
            ]
        if columns:
            select = f"SELECT *, {', '.join(columns)} FROM ({select}) moved OFFSET 0"
        return f"({select}) {PROBE}"

    def meeting(self) -> str:
        """The rows that pass a planar predicate."""
        return f"""SELECT {", ".join(self.rows.columns)}, NULL::float8 AS _distance
    FROM ({self._candidates(None)}) {ROW} WHERE {self._holds(self._predicate, self._shape)}"""

    def overlaid(self, test: str) -> str:
        """The rows that meet the probe, with their `shape`. One `is_whole` if ST_`test` holds."""
        side = "NULL::boolean"
        if self._has_outline:
            side = "CASE WHEN {} THEN {} END".format(*self._clear_of_outline(RAW))
        holds = f"ST_{test}({MOVED}, {self.to_common('shape', whole=True)})"
        return f"""SELECT *, NULL AS _distance FROM (
      SELECT *, coalesce(is_inside, {holds}, false) AS is_whole FROM (
        SELECT *, {self._shape} AS shape
        FROM (SELECT *, {side} AS is_inside FROM ({self._candidates(None)}) {ROW} OFFSET 0) {ROW}
        WHERE is_inside IS NOT FALSE OFFSET 0) {ROW} OFFSET 0) {ROW}
    WHERE CASE WHEN is_whole THEN true ELSE ST_Intersects({MOVED}, {self.to_common("shape")}) END"""

    def within(self, metres: str) -> str:
        """The rows within `metres`, with a `_distance` that is only an estimate."""
        if not self._metric:
            return self.measured(metres)
        exact, gap = f"{self._distance} <= {metres}", f"coalesce(gap * {self._metric.most!r}, 0)"
        return f"""SELECT {", ".join(self.rows.columns)}, {gap} AS _distance
    FROM ({self._candidates(metres)}) {ROW} WHERE coalesce({self._settled(metres)}, {exact})"""

    def measured(self, metres: str, *tests: str) -> str:
        """The rows within `metres`, with their `_distance`."""
        select = self._measure(self._candidates(metres, *tests))
        if self._metric:
            select += f" WHERE ({self._settled(metres)}) IS NOT FALSE"
        return f"SELECT * FROM ({select} OFFSET 0) measured WHERE _distance <= {metres}"

    def in_reach(self) -> str:
        """Of copied rows, those whose own reach may extend to the probe, with their `_distance`."""
        return self._measure(self._candidates("0"))

    def seeds(self, count: str) -> str:
        """Some `count` rows near the probe on the map, which bound the nearest on the ground."""
        rows, probes = self._parts[0], self.probes.measures
        centre = f"{PROBE}.shape" if probes.only_points else f"ST_StartPoint({PROBE}.shape)"
        anchor = boxes.anchor(probes.lonlat(centre), rows.measures.crs)
        if rows.by_geography:
            anchor += "::geography"
        elif self._metric:
            anchor = f"CASE WHEN {PROBE}.flat IS NULL THEN {anchor} ELSE {MOVED} END"
        # `<->` measures to every shape on its way, even one that the conditions then exclude.
        is_slow = rows.table and rows.table.large and not rows.by_geography
        order = f"{rows.indexed or rows.raw} {'<#>' if is_slow else '<->'} (SELECT {anchor})"
        nearest = (
            f"{self._select(rows.located(), box=rows.indexed or rows.raw)}\n    ORDER BY {order}"
        )
        if rows.is_copy or not rows.table or rows.table.ids_are_keys or not rows.indexed:
            return self._measure(f"{nearest} LIMIT {count}")
        # A row that an index gives in order of distance may lose its ctid, so it is found again.
        again = self._select(rows.located().where(f"{rows.indexed} && seed.box"))
        found = f"""SELECT DISTINCT ON (again._key) again.*
      FROM ({nearest} LIMIT {count} + 1) seed, LATERAL ({again} LIMIT {count}) again"""
        return f"{self._measure(found)} ORDER BY _distance LIMIT {count}"

    def nearest(self, cap: str, *, breaks_ties: bool) -> str:
        """The one row that is nearest to the probe, if any is within `cap`."""
        tests = [f"{ROW}._key IS DISTINCT FROM seed._key"]
        if not breaks_ties:
            tests.append("seed._distance IS DISTINCT FROM 0")
        return f"""SELECT best.* FROM (SELECT) one LEFT JOIN ({self.seeds("1")}) seed ON true,
    LATERAL (SELECT seed.* WHERE seed._distance <= {cap}
      UNION ALL {self.measured(f"least(seed._distance, {cap})", *tests)}) best
    ORDER BY _distance, _id, _key LIMIT 1"""

    def least_distance(self, cap: str) -> str:
        """The distance to the nearest row, or null if none is within `cap`."""
        searched = f"(SELECT _distance FROM ({self.nearest(cap, breaks_ties=False)}) best)"
        part, metric = self._parts[0], self._metric
        is_plain = part.measures.only_points and not (part.is_copy or part.by_geography)
        is_plain = is_plain and bool(part.table and part.table.ids_are_keys)
        if not (metric and metric.is_true and is_plain):
            return searched
        # The nearest point on the plane is the answer if the next is clearly farther.
        two = f"""ARRAY(SELECT raw FROM ({self._select(part.located())}
      ORDER BY {part.indexed} <-> {MOVED} LIMIT 2) two)"""
        farther = f"ST_Distance({MOVED}, next) * {metric.least!r} - {PROBE}.bow - {part.bow_m}"
        is_trusted = metric.holds(metric.grown(MOVED, f"metres + {PROBE}.bow"))
        return f"""coalesce((SELECT metres FROM (SELECT {self._distance} AS metres, next FROM (
      SELECT two[1] AS raw, two[2] AS next FROM (SELECT {two} AS two OFFSET 0) found
      WHERE {PROBE}.flat IS NOT NULL OFFSET 0) {ROW} OFFSET 0) first
    WHERE metres <= least({cap}, {farther}) AND next IS NOT NULL AND {is_trusted}), {searched})"""

    @property
    def _shape(self) -> str:
        """A candidate's valid geometry, in its own CRS."""
        copies = {part.is_copy for part in self._parts}
        if len(copies) == 1:
            return self._parts[0].shape(RAW)
        return f"CASE WHEN {ROW}.is_copy THEN {RAW} ELSE {self.rows.shape(RAW)} END"

    def to_common(self, shape: str, *, whole: bool = False) -> str:
        rows = self.rows
        return shapes.moved(
            shape, rows.measures.crs, self.crs, is_points=rows.is_points, whole=whole
        )

    def _holds(self, predicate: str, shape: str) -> str:
        """The planar test of the probe against a candidate's valid `shape`."""
        moved = self.to_common(shape, whole=must_be_whole(converse(predicate)))
        test = f"ST_{predicate.title()}({MOVED}, {moved})"
        if predicate == "contains" and self.rows.measures.kind == "polygon":
            # Most neighbours fail on one point. GEOS would take the whole probe apart for each.
            point = "ST_PointOnSurface(body)"
            if self.probes.has_large:
                point = f"ST_Expand({point}, 1e-6)"  # PostGIS is slow to index a shape for points.
            inner = f"{MOVED} ~ body AND ST_Intersects({MOVED}, {point})"
            test = let("body", moved, f"{inner} AND ST_Contains({MOVED}, body)")
        if not self._has_outline:
            return test
        is_clear, is_inside = self._clear_of_outline(RAW)
        answer = is_inside if predicate in ("intersects", "contains") else "false"
        return f"CASE WHEN {is_clear} THEN {answer} ELSE {test} END"

    def _clear_of_outline(self, geometry: str) -> tuple[str, str]:
        """A box that misses the probe's outline is wholly inside the probe, or wholly outside."""
        box = f"ST_Expand({geometry}, {PROBE}.slack)"
        is_inside = (
            f"ST_Intersects({PROBE}.coarse, coalesce(ST_StartPoint({RAW}), ST_StartPoint({box})))"
        )
        return f"NOT ST_Intersects({PROBE}.outline, {box})", is_inside

    def _settled(self, metres: str) -> str:
        """Whether a candidate is within `metres`, or null if only the ellipsoid can tell."""
        assert self._metric
        middle, margin = self._metric.band(metres, MOVED)
        bows = f"{PROBE}.bow + {self._metric.bow_m('span')}"
        off, margin = f"abs(gap - {middle})", f"{margin} + ({bows}) / {self._metric.least!r}"
        is_sure = f"{off} > {margin}"
        if self.rows.measures.kind == "polygon" and not self.rows.is_valid:
            # Making a polygon valid may move its outline, but not out of its box.
            is_box_far = f"{PROBE}.flat <#> {self._metric.flat(RAW, MOVED)} > {middle} + {margin}"
            is_sure += (
                f"\n      AND ({off} > {margin} + span OR {is_box_far} OR ST_IsValid({RAW}, 0))"
            )
        cases = f"WHEN {is_sure} THEN gap < {middle}"
        if self._has_outline:
            is_clear, is_inside = self._clear_of_outline(
                self._metric.grown(RAW, f"{metres} + {bows}")
            )
            cases += f"\n      WHEN {is_clear} THEN {is_inside}"
        is_trusted = self._metric.holds(self._metric.grown(MOVED, f"{metres} + {PROBE}.bow"))
        return f"CASE WHEN NOT (SELECT {is_trusted}) THEN NULL {cases} END"

    def _measure(self, candidates: str) -> str:
        columns = ", ".join(self.rows.columns)
        return f"SELECT {columns}, {self._distance} AS _distance FROM ({candidates}) {ROW}"

    @cached_property
    def _distance(self) -> str:
        """From the probe to a candidate."""
        probes, rows = self.probes.measures, self.rows.measures
        shape = RAW if self._shape == RAW else "shape"
        ground = rows.ground(shape)
        if any(part.is_copy for part in self._parts):
            ground = f"coalesce({ROW}.ground, {ground})"
        # A subquery over the probe alone runs once for it, and only if it is needed.
        metres = measures.distance(f"(SELECT {probes.ground(f'{PROBE}.shape')})", ground)
        if edges.intersecting_is_zero(probes.kind, rows.kind):
            metres = f"""CASE WHEN {self._holds("intersects", shape)}
      AND NOT (SELECT {probes.is_geodesic_only(f"{PROBE}.shape")})
      AND NOT {rows.is_geodesic_only(shape)} THEN 0 ELSE {metres} END"""
        if self._metric and self._metric.is_true and probes.crs == rows.crs:
            # Between small shapes, the closest points on such a plane are those on the ground.
            line, bow = (
                f"ST_ShortestLine({PROBE}.flat, {shape})",
                self._metric.bow_m(shapes.diagonal(shape)),
            )
            is_small = f"{PROBE}.bow + {bow} < {_NEGLIGIBLE_BOW_M}"
            is_near = f"{self._metric.holds(f'{PROBE}.flat')} AND {self._metric.holds(shape)}"
            metres = (
                f"CASE WHEN {is_small} AND {is_near} THEN {rows.length_m(line)} ELSE {metres} END"
            )
        return metres if shape == RAW else let(shape, self._shape, metres)

    def _candidates(self, metres: str | None, *tests: str) -> str:
        """The rows that the index cannot rule out: within `metres`, or else meeting the probe."""
        selects = [
            self._select(part.where(self._near(part, metres)))
            if part.indexed
            else self._select(part)
            for part in self._parts
        ]
        select = "\n    UNION ALL ".join(selects)
        columns = "*"
        if metres and self._metric:
            span = "0" if self.rows.measures.only_points else shapes.diagonal(RAW)
            gap = f"ST_Distance({PROBE}.flat, {self._metric.flat(RAW, MOVED)})"
            columns += f", {gap} AS gap, {span} AS span"
        return (
            f"SELECT {columns} FROM ({select}) {ROW} WHERE {' AND '.join(tests) or 'true'} OFFSET 0"
        )

    def _select(self, part: Rows, **more: str) -> str:
        more["raw"] = part.raw
        if part.shares_layer(self.probes):
            # A feature is never paired with itself, nor with one that has the same `_self`.
            name = "_self" if "_self" in part.columns else "_key"
            part = part.where(f"({part.columns[name]} <> {PROBE}.{name}) IS NOT FALSE")
        if any(each.is_copy for each in self._parts):
            is_held = part.is_copy and self._is_distance
            more["is_copy"] = str(part.is_copy)
            more["ground"] = f"{ROW}.ground" if is_held else "NULL::geography"
        return part.by_place().select(**more)

    def _near(self, part: Rows, metres: str | None) -> str:
        """A test that the index can answer."""
        assert part.indexed and part.table
        probes, system = self.probes.measures, part.measures.crs
        if metres is None and self.crs == system:
            if not part.by_geography:
                return f"{part.indexed} && {MOVED}"
            return boxes.meets_circle(part.indexed, MOVED, repr(part.bow_m))
        reach = f"({metres or crs_bounds.STEP_M} + {part.bow_m + 0.001!r})"
        if part.by_geography:
            return boxes.meets_circle(part.indexed, probes.outline(f"{PROBE}.shape"), reach)
        if not part.table.in_domain:
            return "true"
        box = boxes.around(f"{PROBE}.shape", probes, reach, system)
        if self._metric:
            near = self._metric.grown(MOVED, f"{reach} + {PROBE}.bow")
            box = f"(SELECT CASE WHEN {self._metric.holds(near)} THEN {near} ELSE {box} END)"
        return f"{part.indexed} && {box}"

    @cached_property
    def _parts(self) -> list[Rows]:
        """The rows, with those set apart that would slow the search for the rest."""
        rows, table = self.rows, self.rows.table
        reach = "0" if self._is_distance else None
        if rows.is_copy:
            return [rows]
        if table is None or (self._is_repeated and self._are_few()):
            return [rows.copy(self._statement, reach)]
        # A long edge would widen every box, and a large shape be made valid for probe after probe.
        ids = table.long if self._is_distance or table.is_geography or self._moves_rows else ()
        ids += table.large[:HANDFUL] if self._is_repeated and rows.has_large else ()
        if not ids:
            return [rows]
        rest, apart = rows.parted(ids, self._statement)
        if self._is_repeated:
            apart = apart.copy(self._statement, reach)
        else:
            indexed = rows.raw if rows.by_geography else rows.indexed
            apart = replace(apart, indexed=indexed, by_geography=False, bow_m=table.long_bow_m)
        return [rest, apart]

    def _are_few(self) -> bool:
        assert self.rows.table
        table, count = self.rows.table, self.rows.count()
        if count > min(_FEW, 10 * self.probes.count()):
            return False
        # For each probe a scan reads `count` rows, and a filtered search the table's over `count`.
        is_rare = not table.is_indexed or count**2 < table.rows
        return is_rare or (count <= HANDFUL and not self.rows.is_valid)

    @property
    def _moves_rows(self) -> bool:
        return self.crs != self.rows.measures.crs

    @cached_property
    def _metric(self) -> planar.PlanarMetric | None:
        table = self.rows.table
        if not (self._is_distance and table and table.extent) or self._moves_rows:
            return None
        # From one probe to points, the SQL for the plane costs more to plan than it saves.
        if self.rows.is_points and not (self._is_repeated or self.probes.has_large):
            return None
        return planar.around(self.crs, table.extent)

    @cached_property
    def _has_outline(self) -> bool:
        """Whether the probe is large, or likely to hold many shapes that are costly to test."""
        probes, rows = self.probes, self.rows
        if probes.is_points or self._moves_rows or rows.table is None:
            return False
        holds_many = probes.measures.kind == "polygon" and 10 * probes.count() <= rows.table.rows
        return probes.has_large or (holds_many and not rows.is_valid)
