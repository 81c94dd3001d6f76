"""Findings about a spec, each with the place to mend."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from geocontract.errors import GeocontractError

KeyPath = tuple[str | int, ...]
"""The keys and indexes that lead from the top of a document to one of its nodes."""

RuleId = Literal[
    "bad-yaml",
    "too-large",
    "unknown-key",
    "missing-key",
    "bad-value",
    "bad-name",
    "unknown-name",
    "unbounded",
    "unit-in-name",
    "typed-number",
    "provider-limit",
    "bad-example",
]


@dataclass(frozen=True, order=True)
class Diagnostic:
    file: str
    line: int
    column: int
    rule: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: {self.rule}: {self.message}"


class SpecError(GeocontractError):
    """Everything that is wrong with a spec, in the order of the file."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = sorted(set(diagnostics))
        super().__init__("\n".join(map(str, self.diagnostics)))
