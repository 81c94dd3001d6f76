"""Whether a layer's extent is a box in degrees that data in its CRS could have."""

from collections.abc import Sequence
from itertools import product

from geocontract.contract import wording
from geocontract.contract.layers import LONLAT, Crs, Extent
from geocontract.geo import extents
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.findings import Findings

ORDER = "an extent is [west, south, east, north] in degrees, whatever the layer's CRS"

# Real data strays from its CRS's area of use, such as a whole country kept in one UTM zone.
_STRAY_M = 1_000_000
# Near Greenwich, data that strays may well have its mirror image inside the area.
_MIRRORED_M = 3_000_000


def read(written: Sequence[float], path: KeyPath, findings: Findings) -> Extent:
    west, south, east, north = map(float, written)
    if not is_box((west, south, east, north)):
        findings.report(path, "bad-value", ORDER)
    return west, south, east, north


def is_box(extent: Extent) -> bool:
    west, south, east, north = extent
    return max(abs(west), abs(east)) <= 180 and -90 <= south <= north <= 90


def misfit(extent: Extent, system: Crs) -> str | None:
    """Distance alone proves nothing: there must be a slip that explains it, or no way to be so."""
    if system == LONLAT:
        return None
    from geocontract.geo import crs  # Loads pyproj.

    area = crs.definition(system).area_of_use
    # A geographic CRS holds any position, so its data may truly lie anywhere.
    if area is None or crs.is_geographic(system):
        return None
    gap = extents.gap_m(extent, area.bounds)
    if gap <= _STRAY_M:
        return None
    west, south, east, north = extent
    far = f"this lies {gap / 1000:.0f} km from where {crs.name(system)} is used"
    for least, fix, meant in (
        (_STRAY_M, "longitude goes first", (south, west, north, east)),
        (_MIRRORED_M, "west of Greenwich is negative", (-east, south, -west, north)),
        (_MIRRORED_M, "west of Greenwich is negative", (-west, south, -east, north)),
    ):
        is_local = is_box(meant) and extents.width(meant) < 180
        if gap > least and is_local and not extents.gap_m(meant, area.bounds):
            return f"{far}; {fix}, so write [{', '.join(map(wording.number, meant))}]"
    if _can_hold(system, extent):
        return None
    return f"{far}, and beyond what it can hold; check the CRS, and that {ORDER}"


def _can_hold(system: Crs, extent: Extent) -> bool:
    import numpy as np

    from geocontract.geo import crs

    places = np.array([extents.centre(extent), *product(extent[::2], extent[1::2])])
    return bool(np.isfinite(crs.transform(places, LONLAT, system)).all(axis=1).any())
