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
