"""Searches of some rows for those related to one probe, each meant to be joined laterally."""

from collections.abc import Sequence
from dataclasses import dataclass

from geocontract.backends.postgis import geo
from geocontract.backends.postgis.rows import PROBE, ROW, Probes, Rows
from geocontract.backends.postgis.statement import Statement, all_of
from geocontract.contract.predicates import converse, must_be_whole
from geocontract.geo import crs, crs_bounds

PAIR_ORDER = "ORDER BY a_id, a_key, distance, b_id, b_key"


def within(probes: Probes, metres: str, rows: Rows, more: Sequence[str] = ()) -> str:
    """The rows within `metres` of the probe, with their `_distance`."""
    boxed = rows.select([rows.names, _distance(rows), *more], rows.near(probes, metres), probes)
    return f"SELECT * FROM ({boxed} OFFSET 0) boxed WHERE _distance <= {metres}"


def seeds(probes: Probes, count: str, rows: Rows, *, by_box: bool = False) -> str:
    """Some `count` rows near the probe on the map, which bound the nearest on the ground."""
    epsg, is_point = rows.table.layer.epsg, probes.is_single_points
    anchor = geo.anchor(f"{PROBE}.lonlat", epsg, is_point=is_point)
    anchor = f"{anchor}::geography" if rows.by_geography else anchor
    located = "true" if rows.copy else rows.table.located(ROW)
    select = rows.select([rows.names, _distance(rows)], located, probes)
    # `<->` measures to every shape on its way, even one that the conditions then exclude.
    operator = "<#>" if by_box and not rows.by_geography else "<->"
    return f"{select}\n    ORDER BY {rows.indexed} {operator} (SELECT {anchor}) LIMIT {count}"


def surely_within(probes: Probes, metres: str, rows: Rows) -> str:
    """A quick test that holds for most probes with a point within `metres`, and for no other."""
    if not rows.table.only_points or rows.by_geography or rows.copy:
        return "false"
    epsg, vertex = rows.table.layer.epsg, f"ST_StartPoint({PROBE}.lonlat)"
    centre = geo.anchor(vertex, epsg, is_point=True)
    box = f"ST_Expand({centre}, {metres} / {crs.unit_metres(epsg)!r})"
    distance = geo.distance(f"{vertex}::geography", rows.ground)
    test = f"{rows.indexed} && (SELECT {box}) AND {distance} <= {metres}"
    return f"EXISTS ({rows.select(['1'], test, probes)} OFFSET 0)"


def nearest(probes: Probes, cap: str, rows: Rows, *, by_box: bool = False) -> str:
    """The one row that is nearest to the probe, if any is within `cap`."""
    seed = seeds(probes, "1", rows, by_box=by_box)
    return f"""SELECT found.*
    FROM (SELECT least(_distance, {cap}) AS metres FROM ({seed}) seed OFFSET 0) bound,
    LATERAL ({within(probes, "bound.metres", rows)}) found ORDER BY _distance, _id, _key LIMIT 1"""


def nearest_pairs(probes: Probes, cap: str, small: Rows, large: Rows, statement: Statement) -> str:
    """Each probe with its nearest row, of `small` or of the copied `large`."""
    tried = statement.step(
        "tried",
        f"""SELECT {PROBE}._key, {PROBE}._id, {PROBE}._label,
    {reaching(probes, f"coalesce(found._distance, {cap})", large)},
    found._key AS b_key, found._id AS b_id, found._label AS b_label, found._distance AS distance
  FROM ({probes.sql}) {PROBE}
  LEFT JOIN LATERAL ({nearest(probes, cap, small, by_box=True)}) found ON true""",
    )
    names = f"{PROBE}._key AS a_key, {PROBE}._id AS a_id, {PROBE}._label AS a_label"
    return f"""SELECT DISTINCT ON (a_id, a_key) * FROM (
    SELECT {names}, b_key, b_id, b_label, distance FROM {tried} {PROBE}
    UNION ALL ({in_reach(probes, tried, names, large)})) candidates
  WHERE distance <= {cap} {PAIR_ORDER}"""


def reaching(probes: Probes, metres: str, large: Rows) -> str:
    """The columns of a probe that `in_reach` needs, beside its `_key`."""
    boxes = large.boxes(f"{PROBE}.lonlat", metres, probes.is_single_points)
    return f"{PROBE}.ground, {boxes} AS boxes"


def in_reach(probes: Probes, step: str, columns: str, large: Rows) -> str:
    """Some `columns` of the probes in `step`, with each copied row that they may reach.

    PostGIS keeps the edge tree of the last shape alone, so each large one meets its probes in turn.
    """
    tests = [f"{large.indexed} && ANY(boxes)"] if large.table.in_domain else []
    if probes.layer == large.table.layer.name:
        tests.append(f"{large.key} <> {PROBE}._key")
    return f"""SELECT met.* FROM {large.copy} {ROW}, LATERAL (
      SELECT {columns}, {large.names}, {_distance(large)}
      FROM {step} {PROBE} WHERE {all_of(tests)} OFFSET 0) met OFFSET 0"""


def _distance(rows: Rows) -> str:
    return f"{geo.distance(f'{PROBE}.ground', rows.ground)} AS _distance"


@dataclass(frozen=True)
class Overlay:
    """Probes and rows in one frame, for a planar `predicate`: *probe, predicate, row*."""

    probes: Probes
    predicate: str
    rows: Rows

    @property
    def epsg(self) -> int:
        own = self.rows.table.layer.epsg
        return crs_bounds.common_frame(self.probes.epsg, self.probes.is_points, own)

    @property
    def probes_sql(self) -> str:
        """The probes, with their shapes `moved` to the common frame."""
        probes, whole = self.probes, must_be_whole(self.predicate)
        moved = geo.moved("shape", probes.epsg, self.epsg, is_points=probes.is_points, whole=whole)
        columns = f"_key, _id, _label, {moved} AS moved"
        if self.epsg != self.rows.table.layer.epsg:
            # Densified, so that its geodesic edges follow the straight ones.
            outline = geo.lonlat(geo.densified("shape", probes.epsg), probes.epsg)
            columns += f", {outline} AS outline"
        return f"SELECT {columns} FROM ({probes.sql}) unmoved OFFSET 0"

    def matches(self, more: Sequence[str] = ()) -> str:
        """The rows for which the predicate holds, with their `_shape` in the common frame."""
        layer = self.rows.table.layer
        whole = must_be_whole(converse(self.predicate))
        is_points = layer.geometry == "point"
        shape = geo.moved(self.rows.shape, layer.epsg, self.epsg, is_points=is_points, whole=whole)
        columns = [self.rows.names, f"{shape} AS _shape", *more]
        boxed = self.rows.select(columns, self.rows.meets(self.epsg), self.probes)
        test = f"ST_{self.predicate.title()}({PROBE}.moved, _shape)"
        if self.predicate == "contains" and layer.geometry == "polygon":
            # Most neighbours fail on one point. GEOS would take the whole probe apart for each.
            inner = f"ST_Intersects({PROBE}.moved, ST_PointOnSurface(_shape))"
            test = f"CASE WHEN {PROBE}.moved ~ _shape AND {inner} THEN {test} END"
        return f"SELECT * FROM ({boxed} OFFSET 0) boxed WHERE {test}"


def pairs(
    probes: Probes, predicate: str, metres: str, rows: Rows, *, swap: bool = False, first: str = ""
) -> str:
    """Every pair for which *probe, predicate, row* holds. The probe is side a, unless `swap`.

    With probes that are in order, the search can stop after the `first` so many pairs.
    """
    outer, distance = probes.sql, "found._distance"
    if predicate in ("nearest", "dwithin"):
        inner = (nearest if predicate == "nearest" else within)(probes, metres, rows)
    else:
        overlay = Overlay(probes, predicate, rows)
        outer, inner, distance = overlay.probes_sql, overlay.matches(), "NULL::float8"
    sides = {"a": "found", "b": PROBE} if swap else {"a": PROBE, "b": "found"}
    names = ", ".join(
        f"{source}._{name} AS {side}_{name}"
        for side, source in sides.items()
        for name in ("key", "id", "label")
    )
    if first:
        # A lateral join keeps the probes' order. Asked to sort, the planner finds every pair first.
        inner = f"SELECT * FROM ({inner}) found ORDER BY {distance}, _id, _key"
    return f"""SELECT {names}, {distance} AS distance
    FROM ({outer}) {PROBE},
    LATERAL ({inner}) found{f" LIMIT {first}" if first else ""}"""
