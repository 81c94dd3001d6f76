"""What a handler returned or raised, as the end of its call."""

import logging
from typing import Any, get_args

import pydantic_core

from geocontract.contract import limits
from geocontract.contract.parameters import Choice, Parameter
from geocontract.contract.surface import Tool
from geocontract.errors import ArgumentRejected, CallFailed, RejectionCode
from geocontract.runtime.returned import Reader
from geocontract.validation import mismatches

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


def result(reader: Reader, returned: Any) -> Any:
    """`returned` as plain JSON. Raises `CallFailed` if it breaks the tool's `returns`."""
    try:
        text = pydantic_core.to_json(returned, inf_nan_mode="null", fallback=_as_geojson)
        value = pydantic_core.from_json(text)
    except ValueError:
        logger.exception("The handler of %s returned what JSON cannot hold", reader.tool.name)
        raise _unusable("cannot be written as JSON") from None
    try:
        return reader.result(value)
    except (ArgumentRejected, CallFailed) as error:
        logger.error("The result of %s cannot be used:\n%s", reader.tool.name, error)
        is_stored = isinstance(error, ArgumentRejected)
        raise _unusable(
            "is not of the declared form" if is_stored else "cannot be stored"
        ) from None


def _as_geojson(shape: Any) -> Any:
    """Shapely's geometries and their like."""
    if not hasattr(shape, "__geo_interface__"):
        raise TypeError(f"JSON has no form for the type {type(shape).__name__}")
    return shape.__geo_interface__


def _unusable(problem: str) -> CallFailed:
    message = f"The handler ran, so do not repeat the call, but its result {problem}."
    return CallFailed("internal", f"{message} The cause is in the server's log.")


def failure(tool: Tool, raised: Exception) -> ArgumentRejected | CallFailed:
    """Only a well-formed rejection reaches the model, since any other error may hold a secret."""
    errors = raised.errors if isinstance(raised, ArgumentRejected) else []
    if errors and all(mismatches.fits(_FIELD_ERROR, error) for error in errors):
        return ArgumentRejected(errors[: limits.ERRORS_PER_CALL])
    logger.error("The handler of %s raised", tool.name, exc_info=raised)
    return internal()


def internal() -> CallFailed:
    return CallFailed("internal", "The tool failed. The cause is in the server's log.")
