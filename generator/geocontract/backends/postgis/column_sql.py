"""A stored column as SQL: read as a field, or compared with ids and keys."""

import re
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self

from geocontract.backends import checks
from geocontract.backends.postgis.statement import Bind, all_of, literal
from geocontract.contract import time_zones
from geocontract.contract.layers import UTC, Field, FieldType

SQL_TYPES: dict[FieldType, str] = {
    "string": "text",
    "integer": "bigint",
    "number": "float8",
    "boolean": "boolean",
    "date": "date",
    "datetime": "timestamptz",
}
BY_CODE_POINT = ' COLLATE "C"'
_HAS_OFFSET = r":\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)$"
# JSON has no infinite date, so one is shown as the first or last that it has.
_ENDS = {
    "date": ("0001-01-01", "9999-12-31"),
    "datetime": ("0001-01-01 00:00:00Z", "9999-12-31 23:59:59Z"),
}
_DATE_PARTS = {
    "year": "extract(year FROM {})::int",
    "month": f"to_char({{}}, 'YYYY-MM'){BY_CODE_POINT}",
    "day": f"to_char({{}}, 'YYYY-MM-DD'){BY_CODE_POINT}",
    "month_of_year": "extract(month FROM {})::int",
    "weekday": "extract(isodow FROM {})::int",
    "hour": "extract(hour FROM {})::int",
}


def zone_name(timezone: str) -> str:
    """As PostgreSQL spells a zone of the spec."""
    if offset := time_zones.OFFSET.fullmatch(timezone):
        return f"UTC{'-' if offset[1] == '+' else '+'}{timezone[1:]}"  # POSIX counts westwards.
    return f":{timezone}"  # After a colon, CET has summer time, and is not the offset of that name.


def date_part(value: str, field: Field, part: str) -> str:
    local = _in_zone(field) if field.type == "datetime" else "::timestamp"
    return _DATE_PARTS[part].format(f"({value}){local}")


def _in_zone(field: Field) -> str:
    return f" AT TIME ZONE {literal(zone_name(field.timezone), 'text')}"


@dataclass(frozen=True)
class StoredColumn:
    sql: str
    stored: checks.Column
    is_inexact: bool = False
    """Whether its collation makes some different texts equal."""

    @classmethod
    def of_text(cls, sql: str) -> Self:
        return cls(sql, checks.Column("text", "string"), is_inexact=True)

    @property
    def is_numeric(self) -> bool:
        return self.stored.type in ("integer", "number")

    @property
    def text(self) -> str:
        if self.stored.type == "number":
            return f"trim_scale({self.sql}::text::numeric)::text"
        return f"{self.sql}::text{BY_CODE_POINT if self.is_inexact else ''}"

    @property
    def sortable(self) -> str:
        return self.sql if self.is_numeric else f"{self.sql}::text{BY_CODE_POINT}"

    @property
    def zoneless(self) -> str:
        """The same as text in every time zone."""
        return self.sql + (" AT TIME ZONE 'UTC'" if self.stored.native == "timestamptz" else "")

    def same_key(self, other: "StoredColumn") -> str:
        """Keys compare as text. Where their own type says the same, an index on one serves."""
        kinds = {
            "integer" if c.stored.type == "integer" else c.stored.native for c in (self, other)
        }
        if kinds in ({"integer"}, {"uuid"}):
            return f"{self.sql} = {other.sql}"
        is_exact = not (self.is_inexact or other.is_inexact)
        collation = ' COLLATE "default"' if is_exact else BY_CODE_POINT
        return f"({self.text}){collation} = ({other.text}){collation}"

    def is_one_of(self, texts: Iterable[str], bind: Bind) -> str:
        """Compared in the column's own type where possible, so that its index serves."""
        if self.stored.type == "integer":
            return f"{self.sql} = ANY({bind(_parsed(texts, _bigint), 'bigint[]')})"
        if self.stored.type == "number":
            return f"{self.sql} = ANY({bind(_parsed(texts, _decimal), 'numeric[]')})"
        if self.stored.native == "uuid":
            return f"{self.sql} = ANY({bind(_parsed(texts, uuid.UUID), 'uuid[]')})"
        storable = [text for text in texts if not re.search("[\0\ud800-\udfff]", text)]
        return self.exactly(f"{self.sql}::text", f"= ANY({bind(storable, 'text[]')})")

    def exactly(self, text: str, equality: str) -> str:
        """An index follows the column's collation, so that narrows first."""
        exact = [f"{text}{BY_CODE_POINT} {equality}"] if self.is_inexact else []
        return all_of([f"{text} {equality}", *exact])

    def typed(self, field: Field) -> str:
        """As the field's type. It stands for null unless `is_present` holds."""
        stored, value = self.stored.type, self.sql
        if stored == "integer" and field.type in ("integer", "boolean"):
            return value if field.type == "integer" else f"({value} <> 0)"
        if (stored, field.type) == ("number", "integer"):
            return value  # A cast would round.
        if stored == "string" and field.type != "string":
            # A cast may run before the test that guards it, unless a CASE holds both.
            present = all_of([f"btrim({value}::text) <> ''", *self._is_no_null(field)])
            value = f"CASE WHEN {present} THEN btrim({value}::text) END"
        elif self.stored.native == "float4" and field.type == "number":
            value += "::text"  # So that a stored 0.1 does not become 0.10000000149.
        if field.temporal:
            return self._in_time(value, field)
        return f"{value}::{SQL_TYPES[field.type]}"

    def _in_time(self, value: str, field: Field) -> str:
        zone = _in_zone(field)
        aware, naive = f"{value}::timestamptz", f"{value}::timestamp"
        if field.type == "date":
            aware, naive = f"({aware}{zone})::date", f"{value}::date"
        elif field.timezone == UTC:
            return aware
        else:
            naive = f"({naive}{zone})"
        if self.stored.type == "string":
            has_offset = f"{value} ~* {literal(_HAS_OFFSET, 'text')}"
            return f"CASE WHEN {has_offset} THEN {aware} ELSE {naive} END"
        return aware if self.stored.native == "timestamptz" else naive

    def is_present(self, field: Field) -> list[str]:
        """Tests that fail for the field's `nulls`, and for numbers that JSON cannot carry."""
        is_float = self.stored.type == "number"
        finite = [f"abs({self.sql})::float8 < 'Infinity'"] if is_float else []
        return finite + self._is_no_null(field)

    def _is_no_null(self, field: Field) -> list[str]:
        if not field.nulls:
            return []
        if self.is_numeric:
            numbers = literal(_parsed(field.nulls, _decimal), "numeric[]")
            return [f"{self.sql}::text::numeric <> ALL({numbers})"]
        texts = [f"btrim({self.text}) <> ALL({literal(list(field.nulls), 'text[]')})"]
        if self.stored.type == "datetime":
            moments = literal(_parsed(field.nulls, checks.moment), "timestamptz[]")
            in_utc = " AT TIME ZONE 'UTC'" if self.stored.native == "timestamp" else ""
            return [*texts, f"{self.sql}{in_utc} <> ALL({moments})"]
        return texts

    def bare(self, field: Field) -> str:
        """For the application's own SQL, which expects the column's type, collation and index."""
        value = self.sql if self.stored.type == "number" else self.typed(field)
        is_kept = self._is_no_null(field)
        return f"CASE WHEN {all_of(is_kept)} THEN {value} END" if is_kept else value

    def value(self, field: Field) -> str:
        value = self.typed(field)
        if field.temporal:
            first, last = _ENDS[field.type]
            value = f"""CASE {value} WHEN '-infinity' THEN '{first}' WHEN 'infinity' THEN '{last}'
      ELSE {value} END"""
        if (self.stored.type, field.type) == ("number", "integer"):
            # By way of text, a fraction is an error.
            value = f"""CASE WHEN {value} = trunc({value}) THEN {value}::bigint
      ELSE {value}::text::bigint END"""
        if present := self.is_present(field):
            value = f"CASE WHEN {all_of(present)} THEN {value} END"
        return f"({value}){BY_CODE_POINT}" if field.type == "string" else value


def _parsed(texts: Iterable[str], parse: Callable[[str], Any]) -> list[Any]:
    """Text that is not of the column's type equals none of its values."""
    found = []
    for text in texts:
        with suppress(ValueError, ArithmeticError):
            found.append(parse(text))
    return found


def _bigint(text: str) -> int:
    if str(int(text)) != text or abs(int(text)) >= 2**63:
        raise ValueError(text)
    return int(text)


def _decimal(text: str) -> Decimal:
    number = Decimal(text)
    if not number.is_finite() or abs(number.adjusted()) > 308:
        raise ValueError(text)
    return number
