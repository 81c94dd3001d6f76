"""What part of each feature lies in each zone."""

from dataclasses import replace

from geocontract.backends.postgis import planar, shapes
from geocontract.backends.postgis.joins import sides
from geocontract.backends.postgis.rows import Rows
from geocontract.backends.postgis.search import MOVED, Search
from geocontract.backends.postgis.statement import Statement
from geocontract.backends.postgis.table import ROW
from geocontract.contract.layers import Crs, Field
from geocontract.query.plan import SLIVER

_FLAT_M = 200


def first_on_borders(zones: Rows, points: Rows, statement: Statement) -> str:
    """Each zone `a` with each point `b` in it. One on a shared border is in the first alone."""
    search = Search(zones, "intersects", points, statement)
    on_border = f"NOT is_whole AND ST_Touches({MOVED}, {search.to_common('found.shape')})"
    if points.measures.only_points:
        on_border = "NOT is_whole"
    step = statement.step(
        "pairs",
        f"""SELECT {sides(search)}, {on_border} AS on_border
  FROM {search.outer}, LATERAL ({search.overlaid("Contains")} OFFSET 0) found""",
    )
    return f"""SELECT * FROM {step} WHERE NOT on_border UNION ALL
  (SELECT DISTINCT ON (b_key) * FROM {step} WHERE on_border ORDER BY b_key, a_id, a_key)"""


class Clipping:
    """Each zone `a` with each line or polygon `b` that meets it.

    With `parts_borders`, a feature is not in a zone that it only borders, and a stretch of line on
    a border goes to the first zone. `sizes` are the columns of the rows that hold their size.
    """

    def __init__(
        self,
        zones: Rows,
        rows: Rows,
        sizes: dict[str, Field],
        statement: Statement,
        *,
        parts_borders: bool,
    ) -> None:
        self._is_lines = is_lines = rows.measures.kind == "line"
        self._cedes = is_lines and parts_borders
        self._field = Field(name="", type="number", unit="m" if is_lines else "m2")
        # A size is measured only after the test, and not for every row that the index offers.
        rows = replace(rows, columns={n: sql for n, sql in rows.columns.items() if n not in sizes})
        search, own = Search(zones, "intersects", rows, statement), rows.measures
        self._common = replace(own, crs=search.crs)

        # Pieces of a line that overlap are not quite collinear, so their union would count both.
        # What is kept for a line is therefore the part of the zone around it.
        window = f"ST_Expand(body, 0.01 * {shapes.diagonal('body')} + 1e-9)" if is_lines else "body"
        flat, of_zone = ("ST_Length", "ST_Perimeter") if is_lines else ("ST_Area", "ST_Area")
        overlaid = search.overlaid("ContainsProperly" if self._cedes else "Covers")
        is_in = "is_whole OR ST_Area(near) >= sliver" if parts_borders and not is_lines else "true"
        found = f"""FROM {search.outer}, LATERAL (
    SELECT *, ST_CollectionExtract(ST_Intersection({window}, {MOVED}), 3) AS near,
      {SLIVER} * least({flat}(body), (SELECT {of_zone}({MOVED}))) AS sliver
    FROM (SELECT *, CASE WHEN NOT is_whole THEN {search.to_common("shape")} END AS body
      FROM ({overlaid} OFFSET 0) {ROW} OFFSET 0) {ROW} OFFSET 0) found WHERE {is_in}"""
        measured = [f"{own.size('found.shape', field)} AS b{name}" for name, field in sizes.items()]
        columns = [sides(search), *measured]
        self.pairs = f"SELECT {', '.join(columns)} {found}"
        """Of polygons, with no share."""
        is_flat = "false" if is_lines else _is_flat(rows, search.crs)
        size = own.size("found.shape", self._field)
        columns += [
            "is_whole, near, body, sliver" if is_lines else "is_whole, near",
            f"{is_flat} AS is_flat",
            f"NOT is_whole AND {own.is_wide('found.shape')} AS is_wide",
            f"CASE WHEN {is_flat} THEN ST_Area(body) WHEN NOT is_whole THEN {size} END AS whole",
        ]
        self._step = statement.step("pieces", f"SELECT {', '.join(columns)} {found}")

    def shares(self, columns: list[str], *, is_distinct: bool) -> str:
        """Each feature once for these `columns`, with its share `inside` the union of its zones.

        `is_distinct` says that no feature has two zones with the same columns.
        """
        names = ", ".join(columns)
        rows = self._step
        if not is_distinct:
            of_lines = ", min(sliver) AS sliver, (array_agg(body))[1] AS body, min(a_id) AS first"
            rows = f"""(SELECT {names}, bool_or(is_whole) AS is_whole, bool_or(is_wide) AS is_wide,
      bool_or(is_flat) AS is_flat, max(whole) AS whole{of_lines * self._is_lines},
      CASE WHEN NOT bool_or(is_whole)
        THEN ST_Union(array_agg(near) FILTER (WHERE NOT is_whole)) END AS near
    FROM {rows} pieces GROUP BY {names})"""
        size = self._common.size("near", self._field, "is_wide")
        part, is_in = f"CASE WHEN is_flat THEN ST_Area(near) ELSE {size} END", "true"
        if self._is_lines:
            piece = shapes.intersection("body", "near")
            rows = f"(SELECT *, {piece} AS piece FROM {rows} cut OFFSET 0)"
            part = self._common.size("piece", self._field)
        if self._cedes:
            rows = self._with_ceded(rows, "a_id, a_key" if is_distinct else "first")
            part = f"({part} - coalesce({self._common.size('ceded', self._field)}, 0))"
            is_in = "is_whole OR ST_Length(piece) - coalesce(ST_Length(ceded), 0) >= sliver"
        return f"""SELECT {names},
    CASE WHEN is_whole OR whole = 0 THEN 1 ELSE least({part} / whole, 1) END AS inside
  FROM {rows} pieces WHERE {is_in}"""

    def _with_ceded(self, rows: str, order: str) -> str:
        """And the stretches of each line that lie on the border of an earlier zone too."""
        rim = self._common.of_kind(shapes.intersection("body", "ST_Boundary(near)"))
        earlier = (
            f"PARTITION BY b_key ORDER BY {order} ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW"
        )
        taken = f"ST_Collect(rim) FILTER (WHERE NOT ST_IsEmpty(rim)) OVER ({earlier})"
        return f"""(SELECT *, {shapes.intersection("rim", "taken")} AS ceded
    FROM (SELECT *, {self._common.of_kind(taken)} AS taken
      FROM (SELECT *, {rim} AS rim FROM {rows} cut OFFSET 0) cut) cut)"""


def _is_flat(rows: Rows, system: Crs) -> str:
    """Whether a polygon's shares are the same on its map, where they cost far less to measure."""
    extent = rows.table and system == rows.measures.crs and rows.table.extent
    if not (extent and (metric := planar.around(system, extent))):
        return "false"
    return f"({shapes.diagonal('body')} < {_FLAT_M / metric.most!r} AND {metric.holds('body')})"
