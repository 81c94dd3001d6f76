"""A part of a date, which can be tested and grouped by like any other field."""

from dataclasses import dataclass

from geocontract.contract.figures import NUMERIC_PARTS
from geocontract.contract.layers import Field


@dataclass(frozen=True, kw_only=True)
class DatePart(Field):
    of: Field
    part: str
    """In the field's timezone: year (2022), month ("2022-03"), day ("2022-03-09"),
    month_of_year (3), weekday (Monday is 1) or hour (0 to 23)."""

    @property
    def is_size(self) -> bool:
        return False


def part_of(field: Field, part: str | None) -> Field:
    if part is None:
        return field
    is_number = part in NUMERIC_PARTS
    return DatePart(name=field.name, type="integer" if is_number else "string", of=field, part=part)
