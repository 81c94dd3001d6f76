"""A service behind HTTP, and the request that a tool makes of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]

PLACEHOLDER = re.compile(r"\{(\{[\w.-]+\})\}|\{([\w.-]+)\}", re.ASCII)
"""`{name.part}` is in its second group. Doubled braces stand for the text in its first."""
OF_SHAPES = ("longitude", "latitude", "geojson", "bbox")
"""What a placeholder can take of a geometry or a region."""


@dataclass(frozen=True)
class Secret:
    """Known only by the environment variable that holds it."""

    env: str

    def __str__(self) -> str:
        return f"${self.env}"


@dataclass(frozen=True, kw_only=True)
class Service:
    name: str
    url: str | Secret
    headers: dict[str, str | Secret] = field(default_factory=dict)
    query: dict[str, str | Secret] = field(default_factory=dict)
    timeout_s: float | None = None

    @property
    def secrets(self) -> list[Secret]:
        settings = (self.url, *self.headers.values(), *self.query.values())
        return [each for each in settings if isinstance(each, Secret)]


@dataclass(frozen=True, kw_only=True)
class Http:
    """`path`, `query` and `body` are as written, with their placeholders."""

    service: Service
    method: Method = "GET"
    path: str = ""
    query: dict[str, Any] = field(default_factory=dict)
    body: Any = None
    pick: str | None = None


def placeholders(text: str) -> list[str]:
    return [name for _, name in PLACEHOLDER.findall(text) if name]


def texts(template: Any, at: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], str]]:
    """Each text in a part of a request, with the keys that lead to it."""
    if isinstance(template, str):
        yield at, template
    elif isinstance(template, list | dict):
        for key, item in template.items() if isinstance(template, dict) else enumerate(template):
            yield from texts(item, (*at, key))
