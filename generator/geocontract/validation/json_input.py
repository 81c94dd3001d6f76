"""The first thing that a call meets: limits on size and depth, and what JSON cannot carry."""

import math
import re
from collections.abc import Iterable
from typing import Any

import jiter
import pydantic_core

from geocontract.contract import limits
from geocontract.errors import ArgumentRejected, rejection
from geocontract.validation.arguments import UNSTORABLE, carries

__all__ = ["UNSTORABLE", "admit", "is_clean", "parse"]


def parse(text: str | bytes, most_bytes: int = limits.ARGUMENT_BYTES) -> Any:
    """Strict JSON: a repeated key could smuggle a second value past another reader."""
    if len(text) > most_bytes:
        raise _too_large()
    raw = text.encode("utf-8", "surrogatepass") if isinstance(text, str) else text
    if len(raw) > most_bytes:
        raise _too_large()
    try:
        return jiter.from_json(raw, allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise _too_deep() from None
        # The parser quotes a repeated key whole, however long.
        cause = re.sub(r'(".{40}).+"', r'\1..."', str(error), flags=re.DOTALL)
        message = f"Not valid JSON: {cause}. Send one JSON object, with each key once."
        raise rejection("arguments", "malformed_json", message) from None


def admit(arguments: Any) -> tuple[Any, bool]:
    """The arguments as a value, and whether JSON and a database can hold every part of it."""
    if isinstance(arguments, (str, bytes)):
        value = parse(arguments)
        return value, is_clean(value)
    clean = is_clean(arguments)
    if clean and len(pydantic_core.to_json(arguments)) > limits.ARGUMENT_BYTES:
        raise _too_large()
    return arguments, clean


def is_clean(value: Any) -> bool:
    """Whether `carries` holds for every scalar inside. Raises past a limit, or for a bad key."""
    # A lower bound on the bytes of JSON, which stops the walk early on a huge value.
    clean, size, level = True, 0, [value]
    for depth in range(limits.ARGUMENT_LEVELS + 1):
        level, items = [], level
        for item in items:
            if type(item) is float:  # Coordinates make up most of a large call.
                clean &= math.isfinite(item)
                continue
            size += len(item) if isinstance(item, (str, list, dict)) else 0
            if size > limits.ARGUMENT_BYTES:
                raise _too_large()
            if not isinstance(item, (list, dict)):
                clean &= carries(item)
            elif depth == limits.ARGUMENT_LEVELS:
                raise _too_deep()
            else:
                level += item if isinstance(item, list) else [*_keys(item), *item.values()]
        if not level:
            break
    return clean


def _keys(value: dict[Any, Any]) -> Iterable[str]:
    if all(isinstance(key, str) and carries(key) for key in value):
        return value
    message = "Every key must be text, with no NUL or lone surrogate in it."
    raise rejection("arguments", "malformed_json", message)


def _too_large() -> ArgumentRejected:
    message = (
        f"The arguments pass the limit of 1 MB ({limits.ARGUMENT_BYTES} bytes). "
        "Send less, such as a simpler geometry or a ref."
    )
    return rejection("arguments", "too_large", message)


def _too_deep() -> ArgumentRejected:
    message = f"The arguments are nested past the limit of {limits.ARGUMENT_LEVELS} levels."
    return rejection("arguments", "too_large", message)
