"""The text formats that a parameter may declare. A value is checked and stays text."""

import ipaddress
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import cache
from typing import Annotated

from pydantic import AfterValidator
from pydantic_core import SchemaValidator, core_schema

_DAY = r"\d{4}-\d\d-\d\d"
_CLOCK = r"\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:[0-5]\d)"
_LABEL = r"[A-Za-z\d]([A-Za-z\d-]{0,61}[A-Za-z\d])?"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"


def instant(text: str) -> datetime:
    """An ISO 8601 time in UTC. One with no offset is taken to be in UTC already."""
    moment = datetime.fromisoformat(text.upper())
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Format:
    words: str
    sample: str
    shape: str
    parse: Callable[[str], object] = str

    def accepts(self, text: str) -> bool:
        if not re.fullmatch(self.shape, text, re.ASCII):
            return False
        try:
            self.parse(text)
        except (ValueError, OverflowError):
            return False
        return True

    def check(self, text: str) -> str:
        if not self.accepts(text):
            raise ValueError(f"expected {self.words}")
        return text


FORMATS = {
    "date": Format("a date as YYYY-MM-DD", "2024-03-15", _DAY, date.fromisoformat),
    "date-time": Format(
        "a date and time as YYYY-MM-DDThh:mm:ss, then Z or an offset",
        "2024-03-15T09:30:00Z",
        f"{_DAY}[Tt]{_CLOCK}",
        instant,
    ),
    "time": Format(
        "a time as hh:mm:ss, then Z or an offset",
        "09:30:00Z",
        _CLOCK,
        lambda text: time.fromisoformat(text.upper()),
    ),
    "duration": Format(
        "an ISO 8601 duration",
        "PT1H",
        r"P(\d+W|(?=.)(\d+Y)?(\d+M)?(\d+D)?(T(?=.)(\d+H)?(\d+M)?(\d+S)?)?)",
    ),
    "email": Format(
        "one email address",
        "name@example.com",
        rf"(?=.{{1,254}}$){_ATOM}(\.{_ATOM})*@{_LABEL}(\.{_LABEL})+",
    ),
    "hostname": Format("a host name", "example.com", rf"(?=.{{1,253}}$){_LABEL}(\.{_LABEL})*"),
    "ipv4": Format("an IPv4 address", "192.0.2.1", r"[\d.]{7,15}", ipaddress.IPv4Address),
    "ipv6": Format("an IPv6 address", "2001:db8::1", r"[\dA-Fa-f:.]{2,45}", ipaddress.IPv6Address),
    "uri": Format(
        "an absolute URI",
        "https://example.com/page",
        r"[A-Za-z][A-Za-z\d+.-]*:([\w.~:/?#\[\]@!$&'()*+,;=-]|%[\dA-Fa-f]{2})*+",
    ),
    "uuid": Format(
        "a UUID",
        "3f2a9c1e-7b4d-4e8a-9c6f-1d5b8e7a4c3b",
        r"[\dA-Fa-f]{8}(-[\dA-Fa-f]{4}){3}-[\dA-Fa-f]{12}",
    ),
}


def matches(pattern: str, text: str) -> bool:
    """By the models' own engine, since Python's `$` also matches before a last newline."""
    return _matcher(pattern).isinstance_python(text)


@cache
def _matcher(pattern: str) -> SchemaValidator:
    return SchemaValidator(core_schema.str_schema(pattern=pattern))


def type_name(format_name: str) -> str:
    """The name of the alias below that a generated model uses for this format."""
    return format_name.title().replace("-", "") + "Text"


DateText = Annotated[str, AfterValidator(FORMATS["date"].check)]
DateTimeText = Annotated[str, AfterValidator(FORMATS["date-time"].check)]
TimeText = Annotated[str, AfterValidator(FORMATS["time"].check)]
DurationText = Annotated[str, AfterValidator(FORMATS["duration"].check)]
EmailText = Annotated[str, AfterValidator(FORMATS["email"].check)]
HostnameText = Annotated[str, AfterValidator(FORMATS["hostname"].check)]
Ipv4Text = Annotated[str, AfterValidator(FORMATS["ipv4"].check)]
Ipv6Text = Annotated[str, AfterValidator(FORMATS["ipv6"].check)]
UriText = Annotated[str, AfterValidator(FORMATS["uri"].check)]
UuidText = Annotated[str, AfterValidator(FORMATS["uuid"].check)]
