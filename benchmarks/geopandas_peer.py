"""The same questions in GeoPandas: its index selects candidates, and pyproj measures them.

usage: python -m benchmarks.geopandas_peer FILE CALL
"""

import json
import math
import sys
from typing import Any

import geopandas
import numpy as np
import shapely
from pyproj import Geod, Transformer

_GEOD = Geod(ellps="WGS84")
_FIRST_GUESS_M = 1500


class Peer:
    def __init__(self, path: str) -> None:
        self._frame = geopandas.read_file(path, fid_as_index=True)
        self._shapes = self._frame.geometry.to_numpy()
        self._into = Transformer.from_crs(4326, self._frame.crs, always_xy=True)
        self._out = Transformer.from_crs(self._frame.crs, 4326, always_xy=True)

    def ask(self, call: dict[str, Any]) -> tuple[list[dict[str, Any]], int]:
        lon, lat = call["region"]["coordinates"]
        limit, is_nearest = call["limit"], "radius_m" not in call
        rows, metres = self._within(lon, lat, reach := call.get("radius_m", _FIRST_GUESS_M))
        while is_nearest and len(rows) < limit:
            rows, metres = self._within(lon, lat, reach := reach * 2)
        order = np.lexsort((rows, metres))[:limit]
        page = self._frame.iloc[rows[order]]
        columns = page.index.tolist(), page["name"].tolist(), metres[order].tolist()
        features = [
            {"ref": f"{call['layer']}:{fid}", "name": name, "distance_m": distance}
            for fid, name, distance in zip(*columns, strict=True)
        ]
        return features, limit if is_nearest else len(rows)

    def _within(self, lon: float, lat: float, radius_m: float) -> tuple[Any, Any]:
        up = radius_m / 110_574
        across = radius_m / (111_319 * math.cos(math.radians(abs(lat) + up)))
        box = self._into.transform_bounds(lon - across, lat - up, lon + across, lat + up)
        rows = self._frame.sindex.query(shapely.box(*box))
        lons, lats = self._out.transform(*shapely.get_coordinates(self._shapes[rows]).T)
        metres = _GEOD.inv(np.full(len(rows), lon), np.full(len(rows), lat), lons, lats)[2]
        return rows[metres <= radius_m], metres[metres <= radius_m]


if __name__ == "__main__":
    print(json.dumps(Peer(sys.argv[1]).ask(json.loads(sys.argv[2]))))
