"""Finds the layer that locates a table with no geometry: one whose ids a column of it holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from geocontract.backends.inventory import Inventory, LayerData, Unusable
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
    repeated: list[str]
    """Any of them makes it unfit, but the reason is worth giving."""


@dataclass(frozen=True)
class Link:
    column: str
    key: Key
    unknown: list[str]
    """The values of `column` that name no feature."""
    blanks: int
    rivals: tuple[str, ...] = ()
    """Other layers whose ids fit as well."""


def keys(sketches: list[Sketch], inventory: Inventory) -> Iterator[Key]:
    for sketch in (each for each in sketches if each.keys):
        data = inventory.open(sketch.layer)
        for column in sketch.keys:
            counts = _counts(data, column, None)[0]
            yield Key(sketch, column, frozenset(counts), [v for v, n in counts.items() if n > 1])


def find(data: LayerData, candidates: list[Key]) -> Link:
    """The link that tells the most features apart."""
    most = 2 * max((len(key.values) for key in candidates), default=0) + 100
    found: list[tuple[tuple[int, ...], Link]] = []
    hint, rows = "", data.count()
    for column in data.attributes:
        if data.stored.columns[column].type not in ("string", "integer", "number"):
            continue
        counts, filled = _counts(data, column, most)
        for key in candidates:
            words, layer = _shared_words(column, key), key.sketch.layer
            if not (words or _is_telling(key)):
                continue
            known, half = counts.keys() & key.values, sum(counts.values()) / 2
            width = min(map(len, key.values), default=0)
            if sum(counts[value] for value in known) > half:
                unknown = [value for value in counts if value not in known]
                link = Link(column, key, unknown, rows - filled)
                fit = len(known), layer.geometry == "polygon", not key.repeated, words
                found.append(((*fit, key.column == layer.id), link))
            elif sum(n for value, n in counts.items() if value.zfill(width) in key.values) > half:
                hint = (
                    f"its column {wording.literal(column)} holds the ids of "
                    f"{key.sketch.place.title} without their leading zeros, and keys compare as "
                    "text; restore the zeros"
                )
    if not found:
        reason = "it has no geometry, no columns of coordinates and none that holds a layer's ids"
        raise Unusable(hint or f"{reason}; {_BY_HAND}")
    score, best = max(found, key=lambda each: each[0])
    if repeated := best.key.repeated:
        raise Unusable(
            f"its column {wording.literal(best.column)} holds the {best.key.column} of "
            f"{best.key.sketch.place.title}, where several features share one "
            f"({wording.examples(repeated)}); dissolve those, or add it under that layer's `joins`"
        )
    alike = (link.key.sketch for other, link in found if other[:-1] == score[:-1])
    rivals = {each.place.title: None for each in alike if each is not best.key.sketch}
    return replace(best, rivals=tuple(rivals))


def _counts(data: LayerData, column: str, keep: int | None) -> tuple[dict[str, int], int]:
    """Of the commonest values, and of all the rows that have one."""
    tally = data.tally(Field(name=column, column=column, type="string"), keep)
    counts = {str(value): count for value, count in tally.commonest.items()}
    return counts, tally.present - counts.pop("", 0)


def _is_telling(key: Key) -> bool:
    """Any column of counts would match the numbers from 1 up. Few would match other codes."""
    if not all(re.fullmatch(r"0|[1-9][0-9]{0,17}", value) for value in key.values):
        return True
    return min(map(int, key.values), default=0) >= 10_000


def _shared_words(column: str, key: Key) -> int:
    """A program's own row number is seldom what a publisher's table refers to."""
    is_serial = roles.is_serial(names.slug(key.column, "field"))
    theirs = _stems(key.column) | _stems(key.sketch.place.stem)
    return 0 if is_serial else len(_stems(column) & theirs)


def _stems(name: str) -> set[str]:
    words = re.findall("[a-z]+", names.slug(name, "field"))
    return {word.removesuffix("s")[:4] for word in words if len(word) > 1} - _GENERIC
