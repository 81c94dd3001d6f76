"""A radius question in SedonaDB, measured on the plane of a projected file.

usage: python -m benchmarks.sedona_peer FILE EPSG X Y RADIUS_M LIMIT
"""

import json
import sys

import pyarrow
import sedonadb

if __name__ == "__main__":
    path, epsg, x, y, radius_m, limit = sys.argv[1:]
    engine = sedonadb.connect()
    read = engine.read_parquet if path.endswith(".parquet") else engine.read_pyogrio
    read(path).to_view("sites")
    shape = "geometry" if path.endswith(".parquet") else "wkb_geometry"
    here = f"ST_SetSRID(ST_Point({x}, {y}), {epsg})"
    query = f"""SELECT name, count(*) OVER () AS matched FROM sites
        WHERE ST_DWithin({shape}, {here}, {radius_m})
        ORDER BY ST_Distance({shape}, {here}) LIMIT {limit}"""
    print(json.dumps(pyarrow.table(engine.sql(query)).to_pylist()))
