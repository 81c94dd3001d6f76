"""Sorts the figures of a map into classes, each with a colour and a line of the legend."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from typing import Any

RAMPS = ("cool", "warm")
"""The page's style sheet has five colours of each, and one for zero and for null."""
_DIGITS = 3


@dataclass(frozen=True)
class Shade:
    colour: str
    weight: float
    """From 0 to 1. It sets the width of a line and the size of a dot."""
    label: str
    rows: list[int]


def classes(figures: Sequence[Any], ramp: str) -> list[Shade]:
    """Quantiles of the distinct figures, highest first. Figures of both signs diverge from 0."""
    distinct = sorted({figure for figure in figures if figure is not None})
    rising = [f"{ramp}{step}" for step in range(5)]
    zero = [("zero", 0.0, [0])] if 0 in distinct else []
    if distinct and not isinstance(distinct[0], str) and distinct[0] < 0 < distinct[-1]:
        below = _split(
            [each for each in reversed(distinct) if each < 0], ("warm1", "warm2", "warm4")
        )
        parts = [
            *reversed(below),
            *zero,
            *_split([f for f in distinct if f > 0], ("cool1", "cool2", "cool4")),
        ]
    elif distinct[:1] == [0]:  # None at all is another answer than a little.
        parts = [*zero, *_split(distinct[1:], rising)]
    else:
        parts = _split(distinct, rising)
    spans = [(min(members), max(members)) for _, _, members in parts]
    lows = [low for low, _ in spans]
    digits = next(n for n in count(_DIGITS) if len({text(low, n) for low in lows}) == len(lows))

    shades: list[Shade] = []
    for (colour, weight, _), (low, high) in zip(parts, spans, strict=True):
        label = " to ".join(dict.fromkeys([text(low, digits), text(high, digits)]))
        rows = [at for at, each in enumerate(figures) if each is not None and low <= each <= high]
        shades.insert(0, Shade(colour, weight, label, rows))
    if nulls := [at for at, figure in enumerate(figures) if figure is None]:
        shades.append(Shade("null", 0, text(None), nulls))
    return shades


def text(figure: Any, digits: int = _DIGITS) -> str:
    """A number keeps its whole part, in millions if need be, and so many significant digits."""
    if figure is None or isinstance(figure, str):
        return figure or "no value"
    if abs(figure) >= 10**6:
        return f"{text(Decimal(str(figure)) / 10**6, digits)} million"
    if abs(figure) >= 10 ** (digits - 1):
        return f"{round(figure):,}"
    return f"{Decimal(f'{figure:.{digits}g}').normalize():,f}"


def _split(distinct: list[Any], ramp: Sequence[str]) -> list[tuple[str, float, list[Any]]]:
    if not (many := min(len(ramp), len(distinct))):
        return []
    weights = [step / (many - 1) for step in range(many)] if many > 1 else [0.5]
    cuts = [len(distinct) * part // many for part in range(many + 1)]
    return [
        (ramp[round(weight * (len(ramp) - 1))], weight, distinct[start:end])
        for weight, start, end in zip(weights, cuts, cuts[1:], strict=False)
    ]
