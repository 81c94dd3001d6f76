"""Finds the layer that locates a table with no geometry: one whose ids a column of it holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from geocontract.backends.survey import Inventory, LayerData, Unusable
from geocontract.catalog import names, roles
from geocontract.catalog.draft_layer import Sketch
from geocontract.contract import wording
from geocontract.contract.layers import Field

_GENERIC = {"id", "no", "nr", "num", "numb", "code", "key", "name", "the", "of", "fiel", "laye"}
_BY_HAND = "add it with `x_column` and `y_column`, `wkt_column` or `located_by`, or under `joins`"


@dataclass(frozen=True)
class Key:
    """A column of a layer that could be its id."""

    sketch: Sketch
    column: str
    values: frozenset[str]


@dataclass(frozen=True)
class Link:
    column: str
    key: Key
    unknown: list[str]
    """The values of `column` that name no feature."""


def keys(sketches: list[Sketch], inventory: Inventory) -> Iterator[Key]:
    for sketch in (each for each in sketches if each.keys):
        data = inventory.open(sketch.layer)
        for column in sketch.keys:
            yield Key(sketch, column, frozenset(_counts(data, column, None)))


def find(data: LayerData, candidates: list[Key]) -> Link:
    """The link that tells the most features apart."""
    most = 2 * max((len(key.values) for key in candidates), default=0) + 100
    found: list[tuple[tuple[int, bool, bool], Link]] = []
    hint = ""
    for column in data.attributes:
        if data.stored.columns[column].type not in ("string", "integer", "number"):
            continue
        counts = _counts(data, column, most)
        for key in candidates:
            is_named = _is_named_for(column, key)
            if not (is_named or _is_telling(key)):
                continue
            known, half = counts.keys() & key.values, sum(counts.values()) / 2
            width = min(map(len, key.values), default=0)
            if sum(counts[value] for value in known) > half:
                link = Link(column, key, [value for value in counts if value not in known])
                found.append(((len(known), is_named, key.column == key.sketch.layer.id), link))
            elif sum(n for value, n in counts.items() if value.zfill(width) in key.values) > half:
                hint = (
                    f"its column {wording.literal(column)} holds the ids of "
                    f"{key.sketch.place.title} without their leading zeros, and keys compare as "
                    "text; restore the zeros"
                )
    if not found:
        reason = "it has no geometry, no columns of coordinates and none that holds a layer's ids"
        raise Unusable(hint or f"{reason}; {_BY_HAND}")
    return max(found, key=lambda each: each[0])[1]


def _counts(data: LayerData, column: str, keep: int | None) -> dict[str, int]:
    tally = data.tally(Field(name=column, column=column, type="string"), keep)
    return {str(value): count for value, count in tally.commonest.items() if value != ""}


def _is_telling(key: Key) -> bool:
    """Any column of counts would match the numbers from 1 up. Few would match other codes."""
    if not all(re.fullmatch(r"0|[1-9][0-9]{0,17}", value) for value in key.values):
        return True
    return min(map(int, key.values), default=0) >= 10_000


def _is_named_for(column: str, key: Key) -> bool:
    """A program's own row number is seldom what a publisher's table refers to."""
    is_serial = roles.is_serial(names.slug(key.column, "field"))
    theirs = _stems(key.column) | _stems(key.sketch.place.stem)
    return not is_serial and bool(_stems(column) & theirs)


def _stems(name: str) -> set[str]:
    words = re.findall("[a-z]+", names.slug(name, "field"))
    return {word.removesuffix("s")[:4] for word in words if len(word) > 1} - _GENERIC
