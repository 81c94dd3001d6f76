"""What each kind of tool declares beside its parameters, by the name of its `operation`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from geocontract.contract.layers import Layer
from geocontract.contract.predicates import NEGATIONS
from geocontract.contract.surface import Surface, Tool
from geocontract.declarations import answer_schemas, checks, examples, references
from geocontract.declarations.call_checks import Checks
from geocontract.validation import fields


@dataclass(frozen=True)
class Declaration:
    check: Callable[[Checks], None]
    """Adds the errors and notes that the schema cannot express."""
    answer_schema: Callable[[Tool, Surface], dict[str, Any]]
    """JSON Schema for each key of its answer."""
    example: Callable[[Tool, Surface], dict[str, Any]] = lambda *_: {}
    """The arguments of a worked call. Required ones that it leaves out are filled in."""
    without_predicates: tuple[str, ...] = ()
    """Predicates that it never offers."""
    reads: Callable[[Layer], object] = lambda _: True
    """Whether it can offer a layer."""


def _is_spatial(layer: Layer) -> bool:
    return layer.is_spatial


BUILT_IN = {
    "find": Declaration(checks.find, answer_schemas.find, examples.find),
    "query": Declaration(checks.query, answer_schemas.query, examples.query, reads=_is_spatial),
    "measure": Declaration(
        checks.measure, answer_schemas.measure, examples.measure, reads=_is_spatial
    ),
    "relate": Declaration(
        checks.relate,
        answer_schemas.relate,
        examples.relate,
        without_predicates=tuple(NEGATIONS),
        reads=_is_spatial,
    ),
    "summarise": Declaration(checks.summarise, answer_schemas.summarise, examples.summarise),
    "rank": Declaration(
        checks.rank,
        answer_schemas.rank,
        examples.rank,
        reads=lambda layer: layer.is_spatial or fields.numeric(layer),
    ),
    "describe": Declaration(checks.describe, answer_schemas.describe, examples.describe),
}
_IN_SQL = Declaration(references.check, answer_schemas.sql)
_WITH_HANDLER = Declaration(references.check, answer_schemas.handler)


def declaration_of(tool: Tool) -> Declaration:
    if tool.operation:
        return BUILT_IN[tool.operation]
    return _IN_SQL if tool.sql else _WITH_HANDLER
