"""What `generate`, `lint`, `diff` and `verify` report: a rule, a message and a position."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol, Self

from geocontract.contract import wording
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


class ParsedFile(Protocol):
    @property
    def file(self) -> str: ...

    def position(self, path: KeyPath) -> tuple[int, int]: ...

    def declaring(self, path: KeyPath) -> "ParsedFile": ...


@dataclass(frozen=True, order=True)
class Diagnostic:
    """A check gives the path, the rule and the message. `located` adds the position."""

    file: str = field(default="", kw_only=True)
    line: int = field(default=1, kw_only=True)
    column: int = field(default=1, kw_only=True)
    path: KeyPath = field(compare=False)
    rule: str
    subject: str = field(default="", kw_only=True)
    """What it is about, if the message does not say."""
    message: str

    def located(self, source: ParsedFile) -> Self:
        line, column = source.position(self.path)
        return replace(self, file=source.declaring(self.path).file, line=line, column=column)

    def __str__(self) -> str:
        parts = (f"{self.file}:{self.line}:{self.column}", self.rule, self.subject, self.message)
        return wording.printable(": ".join(filter(None, parts)))


class SpecError(GeocontractError):
    """Everything that is wrong with a spec, in the order of the file."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = sorted(set(diagnostics))
        super().__init__("\n".join(map(str, self.diagnostics)))
