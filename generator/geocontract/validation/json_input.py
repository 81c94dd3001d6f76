"""The first thing that a call meets: limits on size and depth, and what JSON cannot carry."""

import math
import re
from collections.abc import Sized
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
    if not isinstance(value, (dict, list)):
        return carries(value)
    walk = _Walk()
    walk.visit(value, 0)
    return walk.clean


class _Walk:
    def __init__(self) -> None:
        self.clean = True
        # A lower bound on the bytes of JSON, which stops the walk early on a huge value.
        self._bytes = 0

    def visit(self, container: dict[Any, Any] | list[Any], depth: int) -> None:
        if depth >= limits.ARGUMENT_LEVELS:
            raise _too_deep()
        self._count(container)
        if isinstance(container, dict):
            for key in container:
                if not isinstance(key, str) or not carries(self._count(key)):
                    message = "Every key must be text, with no NUL or lone surrogate in it."
                    raise rejection("arguments", "malformed_json", message)
        for item in container.values() if isinstance(container, dict) else container:
            if isinstance(item, float):  # Coordinates make up most of a large call.
                self.clean &= math.isfinite(item)
            elif isinstance(item, (list, dict)):
                self.visit(item, depth + 1)
            else:
                self.clean &= carries(self._count(item) if isinstance(item, str) else item)

    def _count(self, item: Sized) -> Sized:
        self._bytes += len(item)
        if self._bytes > limits.ARGUMENT_BYTES:
            raise _too_large()
        return item


def _too_large() -> ArgumentRejected:
    message = (
        f"The arguments pass the limit of 1 MB ({limits.ARGUMENT_BYTES} bytes). "
        "Send less, such as a simpler geometry or a ref."
    )
    return rejection("arguments", "too_large", message)


def _too_deep() -> ArgumentRejected:
    message = f"The arguments are nested past the limit of {limits.ARGUMENT_LEVELS} levels."
    return rejection("arguments", "too_large", message)
