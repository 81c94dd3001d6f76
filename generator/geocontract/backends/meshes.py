"""The types of geometry that can be stored, but that GEOS can neither repair nor compare."""

PROBLEM = (
    "it holds polyhedral surfaces, TINs or triangles, which cannot be compared; "
    "make a layer of their footprints as polygons"
)
WKB_TYPES = {"polyhedralsurface": 15, "tin": 16, "triangle": 17}


def is_named(geometry_type: str | None) -> bool:
    return (geometry_type or "").lower().startswith(tuple(WKB_TYPES))


def is_one(flat_wkb: bytes | None) -> bool:
    if not flat_wkb:
        return False
    return int.from_bytes(flat_wkb[1:5], "little" if flat_wkb[0] else "big") in WKB_TYPES.values()
