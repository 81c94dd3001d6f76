"""SQL for sizes, distances and centroids on the ellipsoid, with edges read as in `geo.edges`."""

from dataclasses import dataclass

from geocontract.backends.postgis import shapes
from geocontract.backends.postgis.statement import let
from geocontract.contract.layers import LONLAT, Crs, Field, LayerKind
from geocontract.contract.predicates import SECTOR_DEG
from geocontract.geo import centroids, crs, crs_bounds, edges
from geocontract.query.precision import DEGREE_DIGITS, DISTANCE_DIGITS, measure_scale

_EQUAL_AREA, _GEOCENTRIC = 6933, 4978
_LONLAT_PROJ = "'+proj=longlat +ellps=WGS84'"
# Under this size a tangent plane gives the centroid of an equal-area map, to a millimetre or two.
_FLAT_M = 10_000


def rounded(number: str, digits: int) -> str:
    return f"(round({number} * 1e{digits}::float8) / 1e{digits}::float8)"


def distance(one: str, other: str) -> str:
    return rounded(f"ST_Distance({one}, {other})", DISTANCE_DIGITS)


def coordinate(point: str, field: Field) -> str:
    return rounded(f"ST_{'X' if field.centroid == 'longitude' else 'Y'}({point})", DEGREE_DIGITS)


def in_direction(origin: str, point: str, azimuth: str) -> str:
    """Whether the bearing from one lon/lat point to another is within a sector of `azimuth`."""
    ends = f"{origin}::geography, spot::geography"
    turn = f"abs(degrees(ST_Azimuth({ends})) - {azimuth})"
    apart = f"ST_Distance({ends}) >= {centroids.COINCIDENT_M}"
    return let("spot", point, f"abs({turn} - 180) >= {180 - SECTOR_DEG} AND {apart}")


@dataclass(frozen=True)
class Measures:
    """Of valid shapes of one kind, in one CRS."""

    crs: Crs
    kind: LayerKind
    only_points: bool = False
    """Whether each shape is a single point."""

    def lonlat(self, shape: str) -> str:
        return shapes.transform(shape, self.crs, LONLAT)

    def traced(self, shape: str) -> str:
        return f"ST_Segmentize({shape}, {edges.TRACE_M / crs.unit_metres(self.crs)!r})"

    def outline(self, shape: str) -> str:
        """In lon/lat, with vertices enough that its box holds its straight edges too."""
        is_straight = self.kind == "point" or crs.is_geographic(self.crs)
        return self.lonlat(shape if is_straight else self.traced(shape))

    def ground(self, shape: str) -> str:
        """The geography to measure distances to. Of a wide polygon, it is only the outline."""
        if self.kind == "polygon":
            outline = f"ST_Boundary({self.traced(shape)})"
            shape = f"CASE WHEN {self.is_wide(shape)} THEN {outline} ELSE {shape} END"
        return f"({self.lonlat(shape)})::geography"

    def length_m(self, line: str) -> str:
        return rounded(f"ST_Length({self.lonlat(line)}::geography)", DISTANCE_DIGITS)

    def of_kind(self, shape: str) -> str:
        return f"ST_CollectionExtract({shape}, {crs_bounds.DIMENSIONS[self.kind] + 1})"

    def size(self, shape: str, field: Field, is_of_wide: str = "false") -> str:
        """Of its lines or its polygons alone. A piece of a wide shape is measured as wide."""
        (scale, digits), own = measure_scale(field), self.of_kind(shape)
        if self.kind == "line":
            return rounded(f"ST_Length({self.lonlat(own)}::geography) / {scale!r}", digits)
        traced = self.lonlat(self.traced("area"))
        # A geography has no clear inside past a hemisphere, and a world map tears at its edges.
        tears = crs_bounds.awkwardness(self.crs)
        traced = f"{traced}::geography" if tears else f"ST_Transform({traced}, {_EQUAL_AREA})"
        area = f"""CASE WHEN {is_of_wide} OR {self.is_wide("area")} THEN ST_Area({traced})
      ELSE ST_Area({self.lonlat("area")}::geography) END"""
        return rounded(f"{let('area', own, area)} / {scale!r}", digits)

    def centroid(self, shape: str) -> str:
        """A lon/lat point, as `geo.centroids` finds it."""
        if self.only_points:
            return self.lonlat(shape)
        drawn = f"CASE WHEN {self.is_wide('whole')} THEN {self.traced('whole')} ELSE whole END"
        is_small = f"{shapes.diagonal('whole')} < {_FLAT_M / crs.unit_metres(self.crs)!r}"
        middle = self.lonlat("ST_Centroid(ST_Envelope(whole))")
        found = f"""CASE WHEN ST_IsEmpty(whole) IS NOT FALSE THEN NULL
      WHEN {is_small} THEN {_on_tangent_plane(self.lonlat("whole"), middle)}
      ELSE {_on_equal_area_map(self.lonlat(drawn))} END"""
        return let("whole", shape, found)

    def centre(self, shape: str) -> str:
        """A point on the shape, in its CRS: the centroid, or an inner point if that lies off it."""
        # Rounding error must not decide on which side of a border a symmetric shape lies.
        x, y = (rounded(f"ST_{axis}(rough)", 10) for axis in "XY")
        centroid = let("rough", self.centroid("body"), f"ST_Point({x}, {y}, {LONLAT})")
        centroid = shapes.transform(centroid, LONLAT, self.crs)
        on = "CASE WHEN ST_Intersects(body, spot) THEN spot ELSE ST_PointOnSurface(body) END"
        return let("body", shape, let("spot", centroid, on))

    def is_wide(self, shape: str) -> str:
        if self.kind != "polygon":
            return "false"
        unit = crs.unit_metres(self.crs)
        long, side = edges.LONG_EDGE_M / unit, f"greatest({_span(shape, 'X')}, {_span(shape, 'Y')})"
        has_long_edge = f"ST_NPoints(ST_Segmentize({shape}, {long!r})) > ST_NPoints({shape})"
        return f"""({shapes.diagonal(shape)} > {long!r} AND ST_Dimension({shape}) = 2
      AND ({side} > {edges.WIDE_M / unit!r} OR {has_long_edge})
      AND NOT {self.is_geodesic_only(shape)})"""

    def is_geodesic_only(self, shape: str) -> str:
        if self.only_points or not crs.is_geographic(self.crs):
            return "false"
        return f"""(greatest(ST_YMin({shape}), -ST_YMax({shape})) > {edges.POLAR_DEG}
      AND {_span(shape, "X")} < {edges.POLAR_SPAN_DEG})"""


def _span(shape: str, axis: str) -> str:
    return f"ST_{axis}Max({shape}) - ST_{axis}Min({shape})"


def _on_tangent_plane(lonlat: str, middle: str) -> str:
    """The globe is turned until `middle` is on top, which is far cheaper than a new projection."""
    solid = f"ST_Transform(ST_Force3D({lonlat}), {_GEOCENTRIC})"
    centre = "ST_Force3D(ST_Centroid(ST_Force2D(flat)), ST_ZMax(flat))"
    back = f"ST_RotateZ(ST_RotateX({centre}, -tilt), -turn)"
    return f"""(SELECT ST_Force2D(ST_Transform({back}, {LONLAT})) FROM (
      SELECT turn, tilt, ST_RotateX(ST_RotateZ({solid}, turn), tilt) AS flat FROM (
        SELECT radians(-90 - ST_X(top)) AS turn, radians(ST_Y(top) - 90) AS tilt
        FROM {middle} top OFFSET 0) angles OFFSET 0) turned)"""


def _on_equal_area_map(lonlat: str) -> str:
    definition = """SELECT format('+proj=laea +ellps=WGS84 +lon_0=%s +lat_0=%s',
          atan2d(y, x), atan2d(z, sqrt(x * x + y * y))) AS map
        FROM (SELECT min(x) + max(x) AS x, min(y) + max(y) AS y, min(z) + max(z) AS z FROM (
          SELECT cosd(ST_Y(geom)) * cosd(ST_X(geom)) AS x, cosd(ST_Y(geom)) * sind(ST_X(geom)) AS y,
            sind(ST_Y(geom)) AS z FROM ST_DumpPoints(outline)) vertices) middle"""
    # The whole globe is drawn with no area, and so its centre could fall off the map.
    centre = "CASE WHEN ST_Centroid(flat) && flat THEN ST_Centroid(flat) ELSE ST_Point(0, 0) END"
    found = f"""(SELECT ST_SetSRID(ST_Transform({centre}, map, {_LONLAT_PROJ}), {LONLAT})
      FROM ({definition}) defined, ST_Transform(outline, {_LONLAT_PROJ}, map) flat)"""
    return let("outline", lonlat, found)
