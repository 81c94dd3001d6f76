"""One side of a join: some rows of a table, or an inline shape, as parts of a SELECT."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from geocontract.backends.postgis import boxes, shapes
from geocontract.backends.postgis.measures import Measures
from geocontract.backends.postgis.statement import Statement, all_of
from geocontract.backends.postgis.table import ROW, Table
from geocontract.query.selections import Shape

MANY_VERTICES = 500


@dataclass(frozen=True, kw_only=True)
class Rows:
    """All its SQL is over the alias `ROW`."""

    source: str
    columns: Mapping[str, str]
    """What a join passes on: `_key`, `_id` and any more."""
    raw: str
    """The geometry, which may be invalid."""
    measures: Measures
    count: Callable[[], int]
    """About how many rows there are. It may ask the database, and only steers joins."""
    table: Table | None = None
    conditions: tuple[str, ...] = ()
    listed: tuple[str, ...] = ()
    """More conditions, each that the key is in some list."""
    indexed: str | None = None
    """What a search box is tested against. None if every row must be tried."""
    by_geography: bool = False
    bow_m: float = 0
    """How far a geodesic edge may stray from the box of `indexed`."""
    has_large: bool = False
    """Whether some shape may have very many vertices."""
    is_copy: bool = False
    """Whether the source is a step that holds each valid `shape`, and perhaps its `ground`."""
    as_centres: bool = False
    """Whether each row stands for one point on its shape."""

    @classmethod
    def of_table(cls, table: Table) -> Self:
        return cls(
            source=table.source,
            columns={"_key": table.key, "_id": table.id.sortable},
            raw=table.straight,
            measures=table.measures,
            count=lambda: table.rows,
            table=table,
            indexed=table.stored,
            by_geography=table.is_geography,
            bow_m=table.bow_m,
            has_large=bool(table.large),
        )

    @classmethod
    def of_shape(cls, shape: Shape, statement: Statement) -> Self:
        wkb, name = shape.wkb, shape.geometry["type"]
        geometry = f"ST_GeomFromWKB({statement.bind(wkb, 'bytea')}, {shape.epsg})"
        return cls(
            source=f"(SELECT {geometry} AS shape)",
            columns={"_key": "0", "_id": "NULL::text"},
            raw=f"{ROW}.shape",
            measures=Measures(shape.epsg, shape.kind, only_points=name == "Point"),
            count=lambda: 1,
            has_large=len(wkb) > 16 * MANY_VERTICES,
        )

    @property
    def key(self) -> str:
        return self.columns["_key"]

    @property
    def is_points(self) -> bool:
        return self.as_centres or self.measures.kind == "point"

    @property
    def is_valid(self) -> bool:
        is_fixed = self.is_copy or self.table is None or self.table.is_valid
        return is_fixed or self.measures.kind == "point"

    def shares_layer(self, other: "Rows") -> bool:
        return bool(self.table and other.table and self.table.layer.name == other.table.layer.name)

    def where(self, *conditions: str) -> Self:
        return replace(self, conditions=(*self.conditions, *conditions))

    def among(self, test: str, count: Callable[[], int]) -> Self:
        return replace(self, listed=(*self.listed, test), count=count)

    def parted(self, ids: tuple[str, ...], statement: Statement) -> tuple[Self, Self]:
        """The rest, and those with these ids."""
        assert self.table
        listed = f"{self.table.id.sql} = ANY({statement.bind(list(ids))})"
        apart = replace(self.where(listed), count=lambda: len(ids))
        return self.where(f"({listed}) IS NOT TRUE"), apart

    def with_columns(self, **columns: str) -> Self:
        return replace(self, columns={**self.columns, **columns})

    def located(self) -> Self:
        return self.where(f"NOT ST_IsEmpty({self.raw})") if self.table else self

    def shape(self, raw: str | None = None) -> str:
        """The valid geometry, from a row or from its `raw` geometry."""
        shape = raw or self.raw
        shape = shape if self.is_valid else shapes.valid(shape)
        return self.measures.centre(shape) if self.as_centres else shape

    def select(self, **more: str) -> str:
        """The columns, and any `more`."""
        columns = [f"{value} AS {name}" for name, value in {**self.columns, **more}.items()]
        tests = all_of([*self.conditions, *self.listed])
        return f"SELECT {', '.join(columns)}\n    FROM {self.source} {ROW} WHERE {tests}"

    def by_place(self) -> Self:
        """For a search that many probes repeat, in which only the spatial index may be used."""
        # IS TRUE makes a list one hash table, and not an index scan for each of its keys.
        return replace(self, listed=tuple(f"({test}) IS TRUE" for test in self.listed))

    def in_order(self, limit: str = "ALL") -> Self:
        """Shapes are made valid above the sort, so a join that stops early saves that work."""
        ordered = f"{self.located().select(raw=self.raw)} ORDER BY _id, _key LIMIT {limit}"
        return self.over(f"({ordered} OFFSET 0)", raw=f"{ROW}.raw")

    def copy(self, statement: Statement, reach: str | None = None) -> Self:
        """Made valid once, to be scanned in place of the table.

        With a `reach`, it is for distances, and each box holds all within that of its shape.
        """
        measures, columns = self.measures, "ST_Envelope(shape) AS box"
        if reach is not None:
            box = boxes.around("shape", measures, reach, measures.crs)
            columns = f"{box} AS box, {measures.ground('shape')} AS ground"
        shaped = self.located().select(shape=self.shape())
        step = statement.step("copy", f"SELECT *, {columns} FROM ({shaped} OFFSET 0) {ROW}")
        copied = self.over(step, raw=f"{ROW}.shape", is_copy=True, as_centres=False, bow_m=0)
        return replace(copied, indexed=f"{ROW}.box") if self.table else copied

    def over(self, source: str, **changes: Any) -> Self:
        """These rows, read from a subquery that has selected them."""
        columns = {name: f"{ROW}.{name}" for name in self.columns}
        changes |= {"conditions": (), "listed": (), "indexed": None, "by_geography": False}
        return replace(self, source=source, columns=columns, **changes)
