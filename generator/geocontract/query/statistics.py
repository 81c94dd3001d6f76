"""Each statistic as SQL, with the shares and weights that make it right."""

from dataclasses import dataclass

from geocontract.contract.figures import COMBINING, EXACT
from geocontract.contract.layers import Field, Layer
from geocontract.query import precision
from geocontract.query.plan import Column

_AGGREGATES = {
    "count": "count(*)",
    "sum": "sum({value} * {weight})",
    "mean": "sum({value} * {weight})::float8 / nullif(sum(CASE WHEN {known} THEN {weight} END), 0)",
    "median": "percentile_cont(0.5) WITHIN GROUP (ORDER BY {value}::float8)",
    "min": "min({value})",
    "max": "max({value})",
}
_SHARED = ("sum", "mean")
_OPERATORS = {"eq": "=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}


@dataclass(frozen=True)
class Statistic:
    """Of some rows of `layer`. It becomes the column `name`, and a few that qualify it."""

    name: str
    stat: str
    field: Field | None
    layer: Layer
    radius_m: float | None = None

    @property
    def uses_shares(self) -> bool:
        is_part = self.field is not None and self.field.is_size and self.radius_m is None
        return self.stat in _SHARED or is_part

    @property
    def columns(self) -> dict[str, Column]:
        """What it reads of each row."""
        fields = filter(None, [self.field, self._weight, *self._separators])
        return {column_of(field, self.layer): field for field in fields}

    def aggregates(self, *, has_shares: bool = False) -> dict[str, str]:
        """`has_shares` says whether the rows have the column `share`."""
        value = column_of(self.field, self.layer) if self.field else "1"
        weights = [f"{column_of(self._weight, self.layer)}::float8"] if self._weight else []
        is_split = "false"
        if has_shares and self.uses_shares and self.field:
            if self.field.is_size:
                value = f"({value} * share)"
            else:
                weights, is_split = [*weights, "share"], "min(share) < 1"
        is_total = self.stat == "sum" and self.field and self.field.column
        found = {
            "exact": aggregate(self.stat, value, " * ".join(weights) or "1"),
            "rows": "count(*)",
            "lacking": f"count(*) - count({value})" if is_total else "0",
            "split": is_split,
            "mixed": differs([column_of(field, self.layer) for field in self._separators]),
        }
        return {f"{self.name}_{key}": sql for key, sql in found.items()}

    def shown(self, *, has_shares: bool = False) -> str:
        """From its `aggregates`, which are null for a zone with no rows."""
        number = f"{self.name}_exact"
        if self.field and self.field.is_size:
            number = rounded(number, precision.measure_scale(self.field)[1])
        elif self.field and has_shares and self.uses_shares:
            split = f"{self.name}_split"
            digits = (
                f"CASE WHEN {split} THEN {precision.SHARE_DIGITS} ELSE {precision.SUM_DIGITS} END"
            )
            number = significant(number, digits)
        elif self.field and (self.field.type == "number" or self.stat not in EXACT):
            number = significant(number, precision.SUM_DIGITS)
        if self.stat in ("count", "sum"):
            return f"CASE WHEN {self.name}_rows > 0 THEN {number} ELSE 0 END"
        return number

    @property
    def _weight(self) -> Field | None:
        name = self.field and self.stat == "mean" and self.field.weight
        return self.layer.fields[name] if name else None

    @property
    def _separators(self) -> list[Field]:
        names = self.layer.separate_by if self.stat in COMBINING else ()
        return [self.layer.fields[name] for name in names]


def aggregate(stat: str, column: str, weight: str = "1") -> str:
    return _AGGREGATES[stat].format(value=column, weight=weight, known=f"{column} IS NOT NULL")


def column_of(field: Field, layer: Layer) -> str:
    """A field's own name may be a word of SQL, or too long for it."""
    return f"field{list(layer.fields).index(field.name)}"


def differs(columns: list[str]) -> str:
    """Whether the rows of a group differ in any of these. Null is a value like another."""
    tests = [f"count(DISTINCT {each}) + max(({each} IS NULL)::int) > 1" for each in columns]
    return " OR ".join(tests) or "false"


def passes(column: str, keep: tuple[str, float]) -> str:
    return f"{column} {_OPERATORS[keep[0]]} {number(keep[1])}"


def number(value: float) -> str:
    return f"'{float(value)!r}'::float8"


def rounded(value: str, places: int) -> str:
    """The engines' own `round` take a half different ways."""
    return f"floor({value} * 1e{places}::float8 + 0.5) / 1e{places}::float8"


def significant(value: str, digits: int | str, like: str | None = None) -> str:
    """Rounded to so many significant digits: its own, or those of `like`. Null if not finite."""
    value, size = f"{value}::float8", f"abs({like or value}::float8)"
    places = f"{digits} - 1 - floor(log(least(greatest({size}, 1e-280), 1e280)))"
    # Powers of ten are exact only above 1, so each side multiplies or divides by one of those.
    up, down = (f"power(10::float8, greatest({sign}({places}), 0))" for sign in "+-")
    exact = f"floor({value} * {up} / {down} + 0.5) * {down} / {up}"
    return f"CASE WHEN abs({value}) < 'Infinity'::float8 THEN {exact} END"
