"""SRIDs as CRSs. A database numbers them as it likes, though it mostly follows EPSG."""

from typing import Self

from geocontract.backends.postgis.transaction import Transaction
from geocontract.contract.layers import Crs, Layer
from geocontract.geo import epsg_codes

_DEFINITIONS = """
SELECT upper(auth_name) || ':' || auth_srid AS code, srtext, proj4text
FROM spatial_ref_sys WHERE srid = $1"""


class SpatialRef(str):
    """The definition of a CRS whose SRID is not its EPSG code. pyproj reads it as any other."""

    srid: int

    def __new__(cls, system: Crs, srid: int) -> Self:
        made = super().__new__(cls, f"EPSG:{system}" if isinstance(system, int) else system)
        made.srid = srid
        return made

    def __eq__(self, other: object) -> bool:
        """PostGIS compares shapes only if their SRIDs are the same."""
        return isinstance(other, SpatialRef) and self.srid == other.srid and self[:] == other[:]

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def crs_of(transaction: Transaction, srid: int | None, layer: Layer) -> Crs | None:
    """The layer's own if it is the same. An SRID that nothing defines stands for itself."""
    if not srid or srid == layer.crs:
        return srid or None
    definitions = [
        each for row in transaction.records(_DEFINITIONS, [srid]) for each in row.values()
    ]
    found = (epsg_codes.identify(each, layer) for each in definitions if each)
    return next(filter(None, found), srid)
