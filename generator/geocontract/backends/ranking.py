"""From the figures that a backend found to each row's number, and the rows that are kept."""

import operator
from typing import Any

import numpy as np

from geocontract.contract.parameters import COMPARISONS
from geocontract.geo.crs import Floats
from geocontract.query import precision
from geocontract.query.rows import Figures
from geocontract.query.selections import Figure, Ranking

RATIO_DIGITS = 6
_TESTS = {"eq": operator.eq, **COMPARISONS}


class Ranked:
    def __init__(self, ranking: Ranking, found: Figures, *, descending: bool) -> None:
        self.figures = columns(ranking, found)
        self.numbers = numbers(ranking, self.figures)
        places = kept(ranking, self.numbers)
        keys = -self.numbers[places] if descending else self.numbers[places]
        self.order = places[keys.argsort(kind="stable")]
        """The places of the kept rows, with null last and ties as the backend listed them."""
        self._is_ratio = ranking.combine == "ratio"

    def overall(self) -> dict[str, float]:
        """Over the numbers of all kept rows. A null is NaN."""
        values = self.numbers[self.order]
        values = values[~np.isnan(values)]
        stats: dict[str, Any] = {"mean": np.mean, "median": np.median, "min": np.min, "max": np.max}
        found = {"count": len(values), "sum": values.sum()}
        found |= {name: stat(values) if len(values) else np.nan for name, stat in stats.items()}
        if self._is_ratio:
            pairs = np.array(self.figures)[:, self.order]
            first, second = pairs[:, ~np.isnan(pairs).any(axis=0)].sum(axis=1)
            found |= {"sum": np.nan, "ratio": first / second if second else np.nan}
        digits = RATIO_DIGITS if self._is_ratio else precision.SUM_DIGITS
        rounded = significant(np.array(list(found.values()), dtype=float), digits)
        return dict(zip(found, rounded.tolist(), strict=True)) | {"count": len(values)}


def columns(ranking: Ranking, found: Figures) -> list[Floats]:
    """Each figure as an answer shows it, with NaN for null."""
    return [
        _shown(np.array(column, dtype=float), figure, ranking)
        for figure, column in zip(ranking.figures, found.columns, strict=True)
    ]


def numbers(ranking: Ranking, figures: list[Floats]) -> Floats:
    if ranking.combine is None:
        return figures[0]
    first, second = figures
    if ranking.combine == "ratio":
        return significant(first / np.where(second == 0, np.nan, second), RATIO_DIGITS)
    # A difference has no more true digits than the numbers that it came from.
    return significant(first - second, precision.SUM_DIGITS, np.maximum(abs(first), abs(second)))


def kept(ranking: Ranking, values: Floats) -> Any:
    """The places of the rows that pass `keep`."""
    if ranking.keep is None:
        return np.arange(len(values))
    op, limit = ranking.keep
    return np.flatnonzero(_TESTS[op](values, limit))


def kept_keys(ranking: Ranking, found: Figures) -> list[Any]:
    """The ids, or the values of `merge_by`, that a selection with this ranking stands for."""
    places = kept(ranking, numbers(ranking, columns(ranking, found)))
    return [found.keys[at] for at in places.tolist()]


def significant(values: Floats, digits: int, like: Floats | None = None) -> Floats:
    """Rounded to so many significant digits: their own, or those of `like`."""
    sizes = np.nan_to_num(np.abs(values if like is None else like), posinf=0)
    places = digits - 1 - np.floor(np.log10(np.where(sizes == 0, 1, sizes))).clip(-280, 280)
    # Powers of ten are exact only above 1, so each side multiplies or divides by one of those.
    up, down = 10 ** places.clip(0), 10 ** (-places).clip(0)
    rounded: Floats = np.round(values * up / down) * down / up + 0.0
    return rounded


def _shown(column: Floats, figure: Figure, ranking: Ranking) -> Floats:
    column[~np.isfinite(column)] = np.nan
    if figure.stat == "distance":
        return (column / ranking.distance_unit_m).round(precision.digits(ranking.distance_unit_m))
    field = ranking.selection.layer.size if figure.stat == "covered" else figure.field
    if field and field.is_size:
        return column.round(precision.measure_scale(field)[1])
    return significant(column, precision.SUM_DIGITS)
