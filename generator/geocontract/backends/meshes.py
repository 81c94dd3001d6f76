"""The types of geometry that can be stored, but that GEOS can neither repair nor compare."""

PROBLEM = "it holds polyhedral surfaces, TINs or triangles, which cannot be compared"
FIX = "make a layer of their footprints as polygons"
WKB_TYPES = {"polyhedralsurface": 15, "tin": 16, "triangle": 17}


def is_named(geometry_type: str | None) -> bool:
    return (geometry_type or "").lower().startswith(tuple(WKB_TYPES))


def is_one(wkb: bytes) -> bool:
    # Heights and measures add thousands to the code.
    return int.from_bytes(wkb[1:5], "little" if wkb[0] else "big") % 1000 in WKB_TYPES.values()
