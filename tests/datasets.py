"""Small layers, declared once and stored both as files and in PostGIS."""

import json
from dataclasses import dataclass, field

import numpy as np
import psycopg
import pyogrio
import shapely
from psycopg import sql

import support

ENGINES = ["files", "postgis"]
PREDICATES = "intersects within contains disjoint touches crosses overlaps equals dwithin beyond"
_SQL_TYPES = {"string": "text", "integer": "bigint", "number": "float8", "datetime": "timestamptz"}
_DTYPES = {"string": object, "integer": np.int64, "number": float, "boolean": bool}
_DTYPES |= {"date": "datetime64[D]", "datetime": "datetime64[ms]"}


@dataclass
class Layer:
    kind: str
    epsg: int
    shapes: list
    """WKT, shapely geometries or None. Ids run from 1."""
    columns: dict = field(default_factory=dict)
    """By column name: the field's type, and the values."""
    keys: dict = field(default_factory=dict)
    """More keys for the layer's spec."""
    geography: bool = False

    @property
    def geometries(self):
        return [shapely.from_wkt(s) if isinstance(s, str) else s for s in self.shapes]

    @property
    def spec(self):
        fields = {name: {"type": kind} for name, (kind, _) in self.columns.items()}
        declared = {"description": "", "geometry": self.kind, "epsg": self.epsg, "fields": fields}
        return declared | {"extent": [-180, -90, 180, 90]} | self.keys


def spec_of(layers, /, **keys):
    spec = {"format": 2, "name": "test", "version": "1.0.0", "providers": ["mcp"]}
    spec["predicates"] = [*PREDICATES.split(), "nearest"]
    spec["geometries"] = [m + k for m in ("", "Multi") for k in ("Point", "LineString", "Polygon")]
    spec["bounds"] = {"radius_m": {"min": 0, "max": 2e7}, "limit": {"min": 1, "max": 20_000}}
    return json.dumps(spec | {"layers": {n: layer.spec for n, layer in layers.items()}} | keys)


def write_file(path, layer):
    values, masks = [], []
    for kind, column in layer.columns.values():
        filler = next(
            (value for value in column if value is not None), "" if kind == "string" else 0
        )
        values.append(np.array([filler if v is None else v for v in column], dtype=_DTYPES[kind]))
        masks.append(np.array([value is None for value in column], dtype=bool))
    wkb = shapely.to_wkb(np.array(layer.geometries, dtype=object))
    declared = "Unknown" if path.suffix != ".shp" else layer.geometries[0].geom_type
    options = {"crs": f"EPSG:{layer.epsg}", "geometry_type": declared, "field_mask": masks}
    # In GDAL's encoding of time zones, 100 is UTC.
    moments = [name for name, (kind, _) in layer.columns.items() if kind == "datetime"]
    options["gdal_tz_offsets"] = {name: np.full(len(wkb), 100) for name in moments}
    pyogrio.raw.write(path, wkb, values, list(layer.columns), **options)


def write_table(url, name, layer):
    storage = "geography" if layer.geography else "geometry"
    columns = [
        sql.SQL("{} {}").format(sql.Identifier(column), sql.SQL(_SQL_TYPES.get(kind, kind)))
        for column, (kind, _) in layer.columns.items()
    ]
    key, geometry = "fid bigint PRIMARY KEY", f"geom {storage}(Geometry, {layer.epsg})"
    declared, table = (
        sql.SQL(", ").join([sql.SQL(key), sql.SQL(geometry), *columns]),
        sql.Identifier(name),
    )
    shapes = shapely.set_srid(np.array(layer.geometries, dtype=object), layer.epsg)
    wkb = shapely.to_wkb(shapes, hex=True, include_srid=True)
    with psycopg.connect(url) as database:
        database.execute("SET TimeZone = UTC")
        database.execute(sql.SQL("CREATE TABLE {} ({})").format(table, declared))
        with database.cursor().copy(sql.SQL("COPY {} FROM STDIN").format(table)) as copy:
            values = [column for _, column in layer.columns.values()]
            for fid, row in enumerate(zip(wkb, *values, strict=True), 1):
                copy.write_row([fid, *row])
        database.execute(
            sql.SQL("CREATE INDEX ON {0} USING gist (geom); ANALYZE {0}").format(table)
        )


def store(engine, layers, folder, request):
    """What to give as `data`."""
    if engine == "files":
        folder.mkdir(exist_ok=True)
        for name, layer in layers.items():
            write_file(folder / f"{name}.gpkg", layer)
        return folder
    url = request.getfixturevalue("postgres").database()
    for name, layer in layers.items():
        write_table(url, name, layer)
    return request.getfixturevalue("pgbouncer").url(url) if engine == "pgbouncer" else url


def toolset_of(layers, folder, /, **keys):
    return support.load(support.generate(spec_of(layers, **keys), folder))


def ok(runner, tool, **arguments):
    answer = runner.call(tool, arguments)
    assert answer["status"] == "ok", answer
    return answer


def ids(answer):
    return [int(feature["ref"].partition(":")[2]) for feature in answer["features"]]


def ref(text):
    return {"type": "Reference", "ref": text}


def region(geometry, epsg=4326):
    shape = shapely.from_wkt(geometry) if isinstance(geometry, str) else geometry
    return json.loads(shapely.to_geojson(shape)) | {"epsg": epsg}
