"""What a handler returned or raised, as the end of its call."""

import logging
from typing import Any, get_args

import pydantic_core

from geocontract.contract import limits
from geocontract.contract.notes import Note
from geocontract.contract.parameters import Choice, Parameter
from geocontract.contract.surface import Tool, Units
from geocontract.errors import ArgumentRejected, CallFailed, RejectionCode
from geocontract.validation import mismatches, parts, rules
from geocontract.validation.verdict import Verdict

logger = logging.getLogger("geocontract")

_FIELD_ERROR = Parameter(
    name="error",
    type="object",
    parameters=(
        Parameter(name="field", type="string", min_length=1),
        Parameter(name="code", type="string", values=tuple(map(Choice, get_args(RejectionCode)))),
        Parameter(name="message", type="string"),
    ),
)


def result(tool: Tool, returned: Any, units: Units) -> tuple[Any, list[Note]]:
    """`returned` as plain JSON. Raises `CallFailed` if it breaks the tool's `returns`."""
    try:
        text = pydantic_core.to_json(returned, inf_nan_mode="null")
        value = pydantic_core.from_json(text)
    except ValueError:
        logger.exception("The handler of %s returned what JSON cannot hold", tool.name)
        raise _unusable("cannot be written as JSON") from None
    if tool.returns:
        _check(tool.name, tool.returns, value, units)
    if len(text) <= limits.PAGE_BYTES:
        return value, []
    size = f"The result is {len(text) // 1000} kB, past {limits.PAGE_BYTES // 1000} kB"
    return value, [Note(code="large_result", message=f"{size}. Ask for less if you can.")]


def _check(tool: str, returns: Parameter, value: Any, units: Units) -> None:
    verdict = Verdict()
    mismatches.reject(returns, value, "result", units, verdict)
    if any(inner.rules for _, inner in [("", returns), *returns.walk()]):
        for path, expected, part in parts.of(returns, value, "result"):
            if expected.rules and isinstance(part, dict):
                rules.check_inner(expected, part, path, verdict)
    if verdict.errors:
        logger.error(
            "The handler of %s broke `returns`:\n%s", tool, ArgumentRejected(verdict.errors)
        )
        raise _unusable("is not of the declared form")


def _unusable(problem: str) -> CallFailed:
    message = f"The handler ran, so do not repeat the call, but its result {problem}."
    return CallFailed("internal", f"{message} The cause is in the server's log.")


def failure(tool: Tool, raised: Exception) -> ArgumentRejected | CallFailed:
    """Only a well-formed rejection reaches the model, since any other error may hold a secret."""
    errors = raised.errors if isinstance(raised, ArgumentRejected) else []
    if errors and all(mismatches.fits(_FIELD_ERROR, error) for error in errors):
        return ArgumentRejected(errors[: limits.ERRORS_PER_CALL])
    logger.error("The handler of %s raised", tool.name, exc_info=raised)
    return CallFailed("internal", "The tool failed. The cause is in the server's log.")
