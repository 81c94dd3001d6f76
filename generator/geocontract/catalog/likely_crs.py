"""The CRSs that would put a file which names none among the other layers."""

from collections.abc import Sequence

from pyproj import Proj
from pyproj.aoi import AreaOfInterest
from pyproj.database import query_crs_info
from pyproj.enums import PJType
from pyproj.exceptions import ProjError

from geocontract.contract import wording
from geocontract.contract.layers import Layer
from geocontract.geo import extents

_NEAR_M, _SHOWN = 10_000, 5
# A zone of a grid is often used some way past its edge.
_AROUND_DEG = 1


def advice(position: Sequence[float], layers: Sequence[Layer]) -> str:
    """To follow the message that says that its CRS is unknown."""
    if not (position and layers):
        return ""
    extent = sorted((layer.extent for layer in layers), key=extents.width)[len(layers) // 2]
    lon, lat = extents.centre(extent)
    here = AreaOfInterest(lon - _AROUND_DEG, lat, lon + _AROUND_DEG, lat)
    found = []
    for each in query_crs_info("EPSG", PJType.PROJECTED_CRS, here):
        try:
            x, y = Proj(f"EPSG:{each.code}")(position[0], position[1], inverse=True, errcheck=True)
        except ProjError:
            continue
        if extents.gap_m((x, y, x, y), extent) < _NEAR_M:
            is_new = all(layer.epsg != int(each.code) for layer in layers)
            name = f"EPSG:{each.code} ({each.name})"
            found.append((is_new, not extents.holds(extent, x, y), name))
    shown = [name for *_, name in sorted(found, key=lambda each: each[:2])[:_SHOWN]]
    return f". It would lie among the other layers in {wording.listing(shown)}" if shown else ""
