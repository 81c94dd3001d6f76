"""SQL that makes a geometry valid, or moves it to another CRS."""

from geocontract.backends.postgis.spatial_refs import SpatialRef
from geocontract.backends.postgis.statement import let
from geocontract.contract.layers import LONLAT, Crs
from geocontract.geo import crs, crs_bounds


def srid(system: Crs) -> str:
    return str(system.srid if isinstance(system, SpatialRef) else system)


def transform(geometry: str, source: Crs, target: Crs) -> str:
    return geometry if source == target else f"ST_Transform({geometry}, {srid(target)})"


def envelope(*corners: object) -> str:
    return f"ST_MakeEnvelope({', '.join(map(str, corners))}, {LONLAT})"


def diagonal(geometry: str) -> str:
    """The length across its box, which is read from the header and so costs little."""
    return f"ST_Length(ST_BoundingDiagonal({geometry}))"


def digest(geometry: str) -> str:
    return f"md5(ST_AsBinary({geometry}))"


def needs_no_fix(geometry: str) -> str:
    is_plain = f"GeometryType({geometry}) !~ '^G' AND ST_NDims({geometry}) = 2"
    return f"CASE WHEN {is_plain} THEN ST_IsValid({geometry}, 0) ELSE false END"


def valid(geometry: str) -> str:
    """Flat and valid. A collection is dissolved, since its parts may overlap and still be valid."""
    fixed = f"ST_MakeValid(ST_Force2D({geometry}), 'method=structure keepcollapsed=true')"
    # A shape that needs nothing is passed on as stored, so PostGIS can cache it by its address.
    # What a fix collects is cut to its largest dimension, since older GEOS cannot relate it.
    return f"""CASE WHEN {needs_no_fix(geometry)} THEN {geometry}
      WHEN GeometryType({geometry}) ~ '^G' THEN ST_UnaryUnion({fixed})
      ELSE ST_CollectionExtract({fixed}) END"""


def intersection(shape: str, zone: str) -> str:
    """A stretch that a line runs twice, as a bus route may, is still there twice."""
    edges = f"""SELECT ST_CollectionExtract(ST_Collect(ST_Intersection(edge.geom, {zone})), 2)
        FROM ST_DumpSegments({shape}) edge WHERE edge.geom && {zone}"""
    return f"""coalesce(
      CASE WHEN ST_Dimension({shape}) = 1 AND NOT ST_IsSimple({shape}) THEN ({edges}) END,
      ST_Intersection({shape}, {zone}))"""


def moved(geometry: str, source: Crs, target: Crs, *, is_points: bool, whole: bool) -> str:
    """The geometry in another CRS, with its edges where they were.

    What lies outside the target's domain is cut off; if it must be `whole`, it becomes null.
    """
    if source == target:
        return geometry
    if not is_points and not crs.is_geographic(source):
        geometry = densified(geometry, source)
    geometry = transform(geometry, source, LONLAT)
    if not crs.is_geographic(target):
        geometry = _clipped(geometry, source, target, is_points, whole)
        geometry = geometry if is_points else densified(geometry, LONLAT)
    geometry = transform(geometry, LONLAT, target)
    return geometry if is_points else let("moved", geometry, valid("moved"))


def densified(geometry: str, system: Crs) -> str:
    finest = crs_bounds.STEP_M / crs.unit_metres(system)
    length = "(ST_Length(sparse) + ST_Perimeter(sparse))"
    step = f"greatest({length} / {crs_bounds.MOST_STEPS}, {finest!r})"
    return let("sparse", geometry, f"ST_Segmentize(sparse, {step})")


def _clipped(geometry: str, source: Crs, target: Crs, is_points: bool, whole: bool) -> str:
    def part(name: str, *box: float) -> str:
        if is_points:
            return f"ST_Intersection({name}, {envelope(*box)})"
        return let("fixed", valid(name), intersection("fixed", envelope(*box)))

    west, south, east, north = domain = crs_bounds.of(target)
    if east > 180 and crs_bounds.of(source)[2] > 180:
        geometry = f"ST_ShiftLongitude({geometry})"
    elif east > 180:
        turned = f"ST_Translate({part('split', -180, -90, west, 90)}, 360, 0)"
        halves = f"ST_CollectionExtract(ST_Collect({part('split', west, -90, 180, 90)}, {turned}))"
        dissolved = "CASE WHEN ST_Dimension(halves) = 2 THEN ST_UnaryUnion(halves) ELSE halves END"
        joined = let("halves", halves, dissolved)
        geometry = let(
            "split", geometry, f"CASE WHEN ST_XMin(split) < {west} THEN {joined} ELSE split END"
        )
    inside = (
        f"ST_XMin(uncut) >= {west} AND ST_XMax(uncut) <= {east} "
        f"AND ST_YMin(uncut) >= {south} AND ST_YMax(uncut) <= {north}"
    )
    cut = "NULL" if whole else part("uncut", *domain)
    return let("uncut", geometry, f"CASE WHEN {inside} THEN uncut ELSE {cut} END")
