"""The length or area of features inside zones."""

from collections.abc import Sequence
from dataclasses import replace

from geocontract.backends.postgis.joins import sides
from geocontract.backends.postgis.rows import ROW, Rows
from geocontract.backends.postgis.search import MOVED, Search
from geocontract.backends.postgis.statement import Statement
from geocontract.contract.layers import Field


class Clipping:
    def __init__(self, zones: Rows, rows: Rows, field: Field, statement: Statement) -> None:
        self._search = search = Search(zones, "intersects", rows, statement)
        self._field, self._own = field, rows.measures
        self._common = replace(rows.measures, crs=search.crs)
        self._is_lines = rows.measures.kind == "line"

    @property
    def pairs(self) -> str:
        """Each zone `a` with each feature `b` that meets it, and the size of that `part`."""
        search, shape = self._search, f"{ROW}.shape"
        piece = self._common.of_kind(f"ST_Intersection({search.to_common(shape)}, {MOVED})")
        cut = f"""SELECT *, NOT is_whole AND {self._own.is_wide(shape)} AS is_wide,
      CASE WHEN NOT is_whole THEN {piece} END AS piece
    FROM ({search.overlaid()} OFFSET 0) {ROW} OFFSET 0"""
        # Pieces of a line that overlap are not quite collinear, so their union would count both.
        kept = "piece"
        if self._is_lines:
            whole = search.to_common("found.shape")
            kept = f"""CASE WHEN NOT is_whole THEN {whole} END AS line,
      CASE WHEN NOT is_whole THEN {MOVED} END AS zone"""
        return f"""SELECT {sides(search)}, is_whole, is_wide, {kept},
    CASE WHEN is_whole THEN {self._own.size("found.shape", self._field)}
      ELSE {self._common.size("piece", self._field, "is_wide")} END AS part
  FROM {search.outer}, LATERAL ({cut}) found"""

    def merged(self, pairs: str, columns: Sequence[str]) -> str:
        """Each feature once for these `columns`, with its `part` inside the union of its zones."""
        piece = "ST_Union(piece)"
        if self._is_lines:
            piece = "ST_Intersection((array_agg(line))[1], ST_Union(zone))"
        names = ", ".join(columns)
        size = self._common.size("piece", self._field, "is_wide")
        return f"""SELECT {names}, coalesce(part, {size}) AS part FROM (
    SELECT {names}, bool_or(is_wide) AS is_wide,
      CASE WHEN count(*) = 1 THEN max(part) ELSE max(part) FILTER (WHERE is_whole) END AS part,
      CASE WHEN count(*) > 1 AND NOT bool_or(is_whole) THEN {piece} END AS piece
    FROM {pairs} GROUP BY {names}) features"""
