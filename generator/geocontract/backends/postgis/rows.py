"""The two sides of a join: probes, which are read in turn, and rows, which are searched by index.

A probe has the columns `_key`, `_id`, `_label`, `shape` (in its own frame), `lonlat` and `ground`
(geography). `OFFSET 0` is a fence: it keeps the planner from repeating a costly expression, or
from reordering a join.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from geocontract.backends.postgis import geo
from geocontract.backends.postgis.statement import all_of
from geocontract.backends.postgis.table import Table
from geocontract.geo import crs_bounds

ROW = "t"
PROBE = "p"


@dataclass(frozen=True, kw_only=True)
class Probes:
    sql: str
    epsg: int
    is_points: bool
    is_single_points: bool
    layer: str | None = None
    """A probe is never paired with itself among the rows of this layer."""


def placed(shaped: str, epsg: int) -> str:
    """Add `lonlat` and `ground` to a subquery that has `shape`."""
    return f"""SELECT *, lonlat::geography AS ground FROM (
    SELECT *, {geo.lonlat("shape", epsg)} AS lonlat FROM ({shaped} OFFSET 0) shaped
    OFFSET 0) placed OFFSET 0"""


@dataclass(frozen=True)
class Rows:
    """The rows of a table that meet `conditions`."""

    table: Table
    conditions: Sequence[str] = ()
    copy: str | None = None
    """A step that holds all of them as probes, to be scanned in place of the table."""
    ready: tuple[str, str] | None = None
    """The keys of some large shapes, and a step that holds those as probes."""

    def where(self, condition: str) -> "Rows":
        return replace(self, conditions=[*self.conditions, condition])

    def probes(
        self, *, in_order: bool = False, located_only: bool = True, limit: str = "ALL"
    ) -> Probes:
        table, epsg = self.table, self.table.layer.epsg
        conditions = [*self.conditions, *([table.located(ROW)] if located_only else [])]
        order = f" ORDER BY {table.sortable_id(ROW)}, {table.key(ROW)}" if in_order else ""
        # The shape is made valid above the sort, so that a join that stops early saves that work.
        chosen = f"""SELECT {self.names}, {table.carried(ROW)}
    FROM {table.source} {ROW} WHERE {all_of(conditions)}{order} LIMIT {limit} OFFSET 0"""
        shaped = f"SELECT _key, _id, _label, {table.geometry(ROW)} AS shape FROM ({chosen}) {ROW}"
        return Probes(
            sql=placed(shaped, epsg),
            epsg=epsg,
            is_points=table.layer.geometry == "point",
            is_single_points=table.only_points,
            layer=table.layer.name,
        )

    @property
    def key(self) -> str:
        return f"{ROW}._key" if self.copy else self.table.key(ROW)

    @property
    def names(self) -> str:
        if self.copy:
            return f"{ROW}._key, {ROW}._id, {ROW}._label"
        table = self.table
        return f"{self.key} AS _key, {table.sortable_id(ROW)} AS _id, {table.label(ROW)} AS _label"

    @property
    def indexed(self) -> str:
        return f"{ROW}.box" if self.copy else self.table.stored(ROW)

    @property
    def by_geography(self) -> bool:
        return self.table.is_geography and not self.copy

    @property
    def shape(self) -> str:
        return self._column("shape", self.table.geometry(ROW))

    @property
    def ground(self) -> str:
        return self._column(
            "ground", geo.geography(self.table.geometry(ROW), self.table.layer.epsg)
        )

    def _column(self, name: str, computed: str) -> str:
        if self.copy:
            return f"{ROW}.{name}"
        if self.ready is None:
            return computed
        keys, step = self.ready
        looked_up = f"(SELECT {name} FROM {step} ready WHERE ready._key = {self.key} LIMIT 1)"
        return f"CASE WHEN {self.key} = ANY({keys}) THEN {looked_up} ELSE {computed} END"

    def select(self, columns: Sequence[str], test: str, probes: Probes) -> str:
        conditions = [test, *(() if self.copy else self.conditions)]
        if probes.layer == self.table.layer.name:
            conditions.append(f"{self.key} <> {PROBE}._key")
        source = self.copy or self.table.source
        return f"SELECT {', '.join(columns)}\n    FROM {source} {ROW} WHERE {all_of(conditions)}"

    def near(self, probes: Probes, metres: str) -> str:
        """A test that the index can answer, which passes all within `metres` of the probe."""
        if self.by_geography:
            return self._in_circle(f"{PROBE}.ground", metres)
        return self._in_boxes(f"{PROBE}.lonlat", metres, probes.is_single_points)

    def meets(self, frame: int) -> str:
        """Like `near`, for a probe whose `moved` column, in `frame`, has straight edges."""
        if frame == self.table.layer.epsg and not self.by_geography:
            return f"{self.indexed} && {PROBE}.moved"
        if frame == self.table.layer.epsg:
            return self._in_circle(*geo.circle(f"{PROBE}.moved"))
        if self.by_geography:
            return self._in_circle(f"{PROBE}.outline::geography", str(crs_bounds.STEP_M))
        return self._in_boxes(f"{PROBE}.outline", str(crs_bounds.STEP_M), False)

    def _in_circle(self, centre: str, metres: str) -> str:
        # On the sphere, which is quicker and within 1% of the ellipsoid.
        reach = f"({metres} + {self.table.bow_m!r}) * 1.01 + 0.01"
        return f"ST_DWithin({self.indexed}, {centre}, {reach}, false)"

    def _in_boxes(self, around: str, metres: str, is_point: bool) -> str:
        if not self.table.in_domain:
            return f"NOT ST_IsEmpty({self.indexed})"
        return f"{self.indexed} && ANY({self.boxes(around, metres, is_point)})"

    def boxes(self, around: str, metres: str, is_point: bool) -> str:
        """Boxes that meet the box of every row within `metres` of a lon/lat geometry."""
        reach = f"({metres} + {self.table.bow_m + 0.001!r})"
        return geo.boxes(around, reach, self.table.layer.epsg, is_point=is_point)
