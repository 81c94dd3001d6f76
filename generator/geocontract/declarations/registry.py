"""What each kind of tool declares beside its parameters, by the name of its `operation`."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from geocontract.contract.layers import Layer
from geocontract.contract.predicates import NEGATIONS
from geocontract.contract.surface import Surface, Tool
from geocontract.declarations import answer_schemas as answers
from geocontract.declarations import call_checks, examples, references
from geocontract.validation import fields


@dataclass(frozen=True)
class Declaration:
    answer_schema: Callable[[Tool, Surface], dict[str, Any]]
    """JSON Schema for each key of its answer."""
    example: Callable[[Tool, Surface], dict[str, Any]] = lambda *_: {}
    """The arguments of a worked call. Required ones that it leaves out are filled in."""
    check: Callable[[call_checks.Checks], None] = lambda _: None
    """Adds its notes, and the errors that its table of checks cannot find."""
    without_predicates: tuple[str, ...] = ()
    """Predicates that it never offers."""
    reads: Callable[[Layer], object] = lambda _: True
    """Whether it can offer a layer."""


_IS_SPATIAL = attrgetter("is_spatial")
BUILT_IN = {
    "find": Declaration(answers.find, examples.find, call_checks.find),
    "query": Declaration(answers.query, examples.query, call_checks.query, reads=_IS_SPATIAL),
    "measure": Declaration(
        answers.measure, examples.measure, call_checks.measure, reads=_IS_SPATIAL
    ),
    "relate": Declaration(
        answers.relate, examples.relate, call_checks.relate, tuple(NEGATIONS), _IS_SPATIAL
    ),
    "summarise": Declaration(answers.summarise, examples.summarise, call_checks.summarise),
    "rank": Declaration(
        answers.rank,
        examples.rank,
        call_checks.rank,
        reads=lambda layer: layer.is_spatial or fields.numeric(layer),
    ),
    "describe": Declaration(answers.describe, examples.describe),
}
_IN_SQL = Declaration(answers.sql, check=references.check)
_WITH_HANDLER = Declaration(answers.handler, check=references.check)


def declaration_of(tool: Tool) -> Declaration:
    if tool.operation:
        return BUILT_IN[tool.operation]
    return _IN_SQL if tool.sql else _WITH_HANDLER
