"""Everything that is particular to one kind of tool, as one record."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from geocontract.backends.protocol import Session
from geocontract.contract.surface import Surface, Tool
from geocontract.export.matches import Matches
from geocontract.operations.answer_rows import Answer
from geocontract.operations.checks import Checks
from geocontract.operations.planner import Planner
from geocontract.operations.reply import Reply
from geocontract.validation.stringified import Choose


@dataclass(frozen=True, kw_only=True)
class Operation:
    check: Callable[[Checks], None]
    """Adds the errors and notes that the schema cannot express. It reads no data."""
    plan: Callable[[Planner], Any]
    """From valid arguments to a query, which `answer` and `matches` then take."""
    answer: Callable[[Any, Reply], Answer] | None = None
    answer_schema: Callable[[Tool, Surface], dict[str, Any]]
    """JSON Schema for each key that `answer` gives."""
    example: Callable[[Tool, Surface], dict[str, Any]] = lambda *_: {}
    """The arguments of a worked call. Required ones that it leaves out are filled in."""
    matches: Callable[[Any, Surface, Session], Matches] | None = None
    """The shapes behind an answer, for a map or a GeoJSON file."""
    option_meant: Choose = lambda member, _: member
    """Which form of a union to expect, where a host has turned a value into a string."""
    describes_data: bool = False
    """It tells a model what the other tools can be asked, and answers no question itself."""
    without_predicates: tuple[str, ...] = ()
    """Predicates that it never offers."""
    omitted_with: dict[str, str] = field(default_factory=dict)
    """Parameters that mean nothing once the spec omits another, as in the declaration."""
