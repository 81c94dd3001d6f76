"""What part of each feature lies in each zone."""

from dataclasses import replace

from geocontract.backends.postgis import shapes
from geocontract.backends.postgis.joins import sides
from geocontract.backends.postgis.rows import ROW, Rows
from geocontract.backends.postgis.search import MOVED, Search
from geocontract.backends.postgis.statement import Statement
from geocontract.contract.layers import Field
from geocontract.query.plan import SLIVER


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
    a border goes to the first zone. `size_column` is one of the rows' that holds their size.
    """

    def __init__(
        self,
        zones: Rows,
        rows: Rows,
        statement: Statement,
        size_column: tuple[str, Field] | None,
        *,
        parts_borders: bool,
    ) -> None:
        self._is_lines = is_lines = rows.measures.kind == "line"
        self._cedes = is_lines and parts_borders
        name, self._field = size_column or (
            "",
            Field(name="", type="number", unit="m" if is_lines else "m2"),
        )
        # A size is measured only after the test, and not for every row that the index offers.
        rows = replace(rows, columns={n: value for n, value in rows.columns.items() if n != name})
        search, own = Search(zones, "intersects", rows, statement), rows.measures
        self._common = common = replace(own, crs=search.crs)

        # Pieces of a line that overlap are not quite collinear, so their union would count both.
        # What is kept for a line is therefore the part of the zone around it.
        window = f"ST_Expand(body, 0.01 * {shapes.diagonal('body')} + 1e-9)" if is_lines else "body"
        planar, of_zone = ("ST_Length", "ST_Perimeter") if is_lines else ("ST_Area", "ST_Area")
        found = search.overlaid("ContainsProperly" if self._cedes else "Covers")
        found = f"""SELECT *, CASE WHEN NOT is_whole THEN {search.to_common("shape")} END AS body
      FROM ({found} OFFSET 0) {ROW} OFFSET 0"""
        found = f"""SELECT *, ST_CollectionExtract(ST_Intersection({window}, {MOVED}), 3) AS near,
        {SLIVER} * least({planar}(body), (SELECT {of_zone}({MOVED}))) AS sliver
      FROM ({found}) {ROW} OFFSET 0"""
        is_in = "is_whole OR ST_Area(near) >= sliver" if parts_borders and not is_lines else "true"
        size, is_wide = own.size("found.shape", self._field), own.is_wide("found.shape")
        source = f"FROM {search.outer}, LATERAL ({found}) found WHERE {is_in}"
        sized = f", {size} AS b{name}" if name else ""
        self.pairs = f"SELECT {sides(search)}{sized} {source}"
        """Of polygons, with nothing measured."""
        self._size = f"b{name}" if name else "size"
        kept = [
            f"{size if name else f'CASE WHEN NOT is_whole THEN {size} END'} AS {self._size}",
            f"NOT is_whole AND {is_wide} AS is_wide",
            "body, sliver" if is_lines else f"{common.size('near', self._field, is_wide)} AS part",
        ]
        self._step = statement.step(
            "pieces", f"SELECT {sides(search)}, is_whole, near, {', '.join(kept)} {source}"
        )

    def shares(self, columns: list[str], *, is_distinct: bool) -> str:
        """Each feature once for these `columns`, with its share `inside` the union of its zones.

        `is_distinct` says that no feature has two zones with the same columns.
        """
        names, rows = ", ".join(columns), f"(SELECT *, {self._size} AS whole FROM {self._step})"
        if not is_distinct:
            is_cut = "NOT bool_or(is_whole)"
            kept = "min(sliver) AS sliver, (array_agg(body))[1] AS body, min(a_id) AS first"
            if not self._is_lines:
                is_cut, kept = (
                    f"{is_cut} AND count(*) > 1",
                    "CASE WHEN count(*) = 1 THEN max(part) END AS part",
                )
            rows = f"""(SELECT {names}, bool_or(is_whole) AS is_whole, bool_or(is_wide) AS is_wide,
      max({self._size}) AS whole, {kept},
      CASE WHEN {is_cut} THEN ST_Union(array_agg(near) FILTER (WHERE NOT is_whole)) END AS near
    FROM {self._step} GROUP BY {names})"""
        part, is_in = f"coalesce(part, {self._common.size('near', self._field, 'is_wide')})", "true"
        if self._is_lines:
            rows, part, is_in = self._of_lines(rows, "a_id, a_key" if is_distinct else "first")
        return f"""SELECT {names},
    CASE WHEN is_whole OR whole = 0 THEN 1 ELSE least({part} / whole, 1) END AS inside
  FROM {rows} pieces WHERE {is_in}"""

    def _of_lines(self, rows: str, order: str) -> tuple[str, str, str]:
        """The rows with their pieces, the size of a piece, and whether its line is in the zone."""
        common, piece = self._common, "ST_Intersection(body, near) AS piece"
        if not self._cedes:
            return (
                f"(SELECT *, {piece} FROM {rows} cut OFFSET 0)",
                common.size("piece", self._field),
                "true",
            )
        rim = common.of_kind("ST_Intersection(body, ST_Boundary(near))")
        earlier = (
            f"PARTITION BY b_key ORDER BY {order} ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW"
        )
        taken = common.of_kind(
            f"ST_Collect(rim) FILTER (WHERE NOT ST_IsEmpty(rim)) OVER ({earlier})"
        )
        rows = f"""(SELECT *, ST_Intersection(rim, {taken}) AS ceded
    FROM (SELECT *, {piece}, {rim} AS rim FROM {rows} cut OFFSET 0) cut)"""
        sizes = [common.size(name, self._field) for name in ("piece", "ceded")]
        is_in = "is_whole OR ST_Length(piece) - coalesce(ST_Length(ceded), 0) >= sliver"
        return rows, f"({sizes[0]} - coalesce({sizes[1]}, 0))", is_in
