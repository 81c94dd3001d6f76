"""The query of a tool that is written in SQL, with its placeholders already found."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from geocontract.contract.layers import UTC, Field


@dataclass(frozen=True)
class Placeholder:
    """`:name` or `{name}`."""

    kind: Literal["parameter", "layer"]
    name: str
    start: int
    end: int


@dataclass(frozen=True, kw_only=True)
class Sql:
    text: str
    """One statement, as written but with no closing semicolon."""
    placeholders: tuple[Placeholder, ...] = ()
    words: tuple[str, ...] = ()
    """Every word outside strings and comments that is the name of some field."""
    layer: str | None = None
    """The layer whose features it returns, if it does not return plain rows."""
    columns: dict[str, Field] = field(default_factory=dict)
    timezone: str = UTC
    """The spec's, in which the query runs."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:16]

    @property
    def layers(self) -> list[str]:
        """Those that it reads or returns."""
        read = [each.name for each in self.placeholders if each.kind == "layer"]
        return list(dict.fromkeys(filter(None, [self.layer, *read])))

    def filled(self, fill: Callable[[Placeholder], str]) -> str:
        pieces, at = [], 0
        for each in self.placeholders:
            pieces += [self.text[at : each.start], fill(each)]
            at = each.end
        return "".join([*pieces, self.text[at:]])
