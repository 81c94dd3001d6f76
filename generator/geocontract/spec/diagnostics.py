"""What `generate`, `lint`, `diff` and `verify` report: a rule, a message and a position."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, Protocol, Self

from geocontract.contract import wording
from geocontract.errors import GeocontractError

KeyPath = tuple[str | int, ...]
"""The keys and indexes that lead from the top of a document to one of its nodes."""

# A type, so that a misspelt id fails the type check. `lint` makes its records from the same lines.
RuleId = (
    Annotated[Literal["bad-yaml"], "The file is one YAML document, with each key set once."]
    | Annotated[Literal["too-large"], "The spec and its calls stay within the limits on size."]
    | Annotated[Literal["unknown-key"], "Every key is one that the format defines."]
    | Annotated[Literal["missing-key"], "Every key that is needed is there."]
    | Annotated[Literal["bad-value"], "A value has the right type and agrees with its neighbours."]
    | Annotated[Literal["bad-name"], "A name can serve as an identifier and is not reserved."]
    | Annotated[Literal["unknown-name"], "Whatever is referred to by name is declared."]
    | Annotated[Literal["unbounded"], "A number has both bounds, and a text or array a longest."]
    | Annotated[Literal["unit-in-name"], "The name of a measure ends with its unit."]
    | Annotated[Literal["typed-number"], "A description takes its numbers from placeholders."]
    | Annotated[Literal["provider-limit"], "The tools keep to what each provider says it accepts."]
    | Annotated[Literal["bad-example"], "Every example is a valid call."]
)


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
