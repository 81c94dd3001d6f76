"""Stores made-up layers as GeoPackages and as PostGIS tables, and generates their package."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import psycopg
import pyogrio.raw
import shapely
from pyproj import Transformer

from benchmarks import measure

Database = psycopg.Connection[Any]
DATABASE_URL = "postgresql://"
"""The database that the PG* variables name. `make bench` gives it a throwaway."""


@dataclass(frozen=True)
class Dataset:
    """Shapes of one type, each with a name. Ids run from 1, in the file and in the table."""

    epsg: int
    shapes: Any
    names: list[str]
    numbers: dict[str, Any] = field(default_factory=dict)
    """More columns, of integers."""

    def to(self, epsg: int) -> "Dataset":
        move = Transformer.from_crs(self.epsg, epsg, always_xy=True).transform
        shapes = shapely.transform(self.shapes, lambda xy: np.column_stack(move(*xy.T)))
        return replace(self, epsg=epsg, shapes=shapes)

    def write(self, path: Path) -> None:
        options = {"crs": f"EPSG:{self.epsg}", "geometry_type": self.shapes[0].geom_type}
        columns = {"name": np.array(self.names, dtype=object)} | self.numbers
        wkb = shapely.to_wkb(self.shapes)
        pyogrio.raw.write(path, wkb, [*columns.values()], [*columns], **options)

    def load(self, database: Database, table: str) -> None:
        geometry = f"geometry({self.shapes[0].geom_type}, {self.epsg})"
        columns = ", ".join(["name text", f"geom {geometry}", *(f"{n} int" for n in self.numbers)])
        database.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, {columns})")
        wkb = shapely.to_wkb(shapely.set_srid(self.shapes, self.epsg), hex=True, include_srid=True)
        with database.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for n, row in enumerate(zip(self.names, wkb, *self.numbers.values(), strict=True), 1):
                copy.write_row((n, *row))
        database.execute(f"CREATE INDEX ON {table} USING gist (geom)")
        database.execute(f"VACUUM ANALYZE {table}")


def numbered(epsg: int, shapes: Any) -> Dataset:
    return Dataset(epsg, shapes, [f"feature {n + 1}" for n in range(len(shapes))])


def connect() -> Database:
    """Rivals run as the product does: without JIT or prepared statements, and on one core."""
    database = psycopg.connect(DATABASE_URL, autocommit=True, prepare_threshold=None)
    database.execute("CREATE EXTENSION IF NOT EXISTS postgis")
    database.execute("SET jit = off; SET max_parallel_workers_per_gather = 0")
    return database


def declared(geometry: str, epsg: int, extent: list[float], *numbers: str) -> dict[str, Any]:
    """A dataset as a layer of a spec."""
    layer = {"description": "Made up.", "geometry": geometry, "epsg": epsg, "extent": extent}
    fields = {"name": {"type": "string"}} | {name: {"type": "integer"} for name in numbers}
    return layer | {"fields": fields}


def generate(folder: Path, **spec: Any) -> Path:
    (folder / "spec.yaml").write_text(json.dumps({"name": "bench", "version": "1.0.0"} | spec))
    measure.run([*measure.COMMAND, "generate", folder / "spec.yaml", "--out", folder / "tools"])
    return folder / "tools"
