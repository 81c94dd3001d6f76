"""The spatial predicates, and how they relate to each other."""

from typing import Literal


def converse(predicate: str) -> str:
    """The same test, read from the other side."""
    return {"within": "contains", "contains": "within"}.get(predicate, predicate)


def must_be_whole(predicate: str) -> bool:
    """Whether the subject of `predicate` fails it if any part is cut off at a domain's edge."""
    return predicate in ("within", "equals")


Predicate = Literal[
    "intersects",
    "within",
    "contains",
    "disjoint",
    "touches",
    "crosses",
    "overlaps",
    "equals",
    "dwithin",
    "beyond",
    "nearest",
]
DISTANCE_PREDICATES = ("dwithin", "beyond", "nearest")
NEGATIONS = {"disjoint": "intersects", "beyond": "dwithin"}
"""Predicates that must hold for every feature of a region, and what each denies."""


BEARING = "bearing_deg"
_COMPASS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
DIRECTIONS = {name: index * 360 / len(_COMPASS) for index, name in enumerate(_COMPASS)}
SECTOR_DEG = 45
"""How far a bearing may be from a direction, to either side, and still lie in it."""
