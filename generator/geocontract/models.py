"""The names that the `models.py` of earlier releases imports. Later ones have their own copies."""

from geocontract.validation.arguments import Arguments
from geocontract.validation.formats import (
    DateText,
    DateTimeText,
    DurationText,
    EmailText,
    HostnameText,
    Ipv4Text,
    Ipv6Text,
    TimeText,
    UriText,
    UuidText,
)

__all__ = [
    "Arguments",
    "DateText",
    "DateTimeText",
    "DurationText",
    "EmailText",
    "HostnameText",
    "Ipv4Text",
    "Ipv6Text",
    "TimeText",
    "UriText",
    "UuidText",
]
