"""The first thing that a call meets: limits on size and depth, and what JSON cannot carry."""

import math
import re
from typing import Any

import jiter
import pydantic_core

from geocontract.contract import limits
from geocontract.errors import ArgumentRejected, rejection

Location = tuple[str | int, ...]

# No database takes NUL, and no encoder takes half of a surrogate pair.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")

_SHORT = 4096
_MARKS = bytes.maketrans(b"123456789E{", b"000000000e[")


def parse(text: str | bytes, most_bytes: int = limits.ARGUMENT_BYTES) -> Any:
    """Strict JSON: a repeated key could smuggle a second value past another reader."""
    if len(text) > most_bytes:
        raise _too_large()
    raw = text.encode(errors="surrogatepass") if isinstance(text, str) else text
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


def admit(arguments: Any) -> tuple[Any, list[Location]]:
    """The arguments as a value, and the places in it that hold something JSON should not."""
    if not isinstance(arguments, (str, bytes)):
        return admit_value(arguments)
    value = parse(arguments)
    return value, [] if _is_plainly_clean(arguments) else _strays(value)


def _is_plainly_clean(text: str | bytes) -> bool:
    """Whether JSON that has parsed is too short and simple to need the walk."""
    if len(text) > _SHORT:
        return False
    raw = text.encode() if isinstance(text, str) else text
    marks = raw.translate(_MARKS)
    huge = b"0e000" in marks or b"0e+000" in marks or b"0" * 200 in marks
    return not (huge or b"\\u0000" in raw or marks.count(b"[") > limits.ARGUMENT_LEVELS)


def admit_value(value: Any) -> tuple[Any, list[Location]]:
    strays = _strays(value)
    encodable = isinstance(value, dict) and not strays
    if encodable and len(pydantic_core.to_json(value)) > limits.ARGUMENT_BYTES:
        raise _too_large()
    return value, strays


def _strays(value: Any) -> list[Location]:
    walk = _Walk()
    if isinstance(value, (dict, list)):
        walk.visit(value, ())
    return walk.strays


class _Walk:
    def __init__(self) -> None:
        self.strays: list[Location] = []
        # A lower bound on the bytes of JSON, which stops the walk early on a huge value.
        self._bytes = 0

    def visit(self, container: dict[Any, Any] | list[Any], at: Location) -> None:
        self._bytes += len(container)
        if len(at) >= limits.ARGUMENT_LEVELS:
            raise _too_deep()
        if self._bytes > limits.ARGUMENT_BYTES:
            raise _too_large()
        if isinstance(container, dict):
            for key in container:
                if not isinstance(key, str) or self._unstorable(key):
                    message = "Every key must be text, with no NUL or lone surrogate in it."
                    raise rejection("arguments", "malformed_json", message)
        for step, item in (
            container.items() if isinstance(container, dict) else enumerate(container)
        ):
            if isinstance(item, float):
                if not math.isfinite(item):
                    self.strays.append((*at, step))
            elif isinstance(item, (list, dict)):
                self.visit(item, (*at, step))
            elif self._unstorable(item) if isinstance(item, str) else not _is_plain(item):
                self.strays.append((*at, step))

    def _unstorable(self, text: str) -> bool:
        self._bytes += len(text)
        if self._bytes > limits.ARGUMENT_BYTES:
            raise _too_large()
        return bool(UNSTORABLE.search(text))


def carries(item: object) -> bool:
    """Whether a scalar is one that the walk lets through."""
    if isinstance(item, str):
        return not UNSTORABLE.search(item)
    return math.isfinite(item) if isinstance(item, float) else _is_plain(item)


def _is_plain(item: object) -> bool:
    # Past 1023 bits an integer overflows a float.
    return item is None or (isinstance(item, int) and item.bit_length() <= 1023)


def _too_large() -> ArgumentRejected:
    message = (
        f"The arguments pass the limit of 1 MB ({limits.ARGUMENT_BYTES} bytes). "
        "Send less, such as a simpler geometry or a ref."
    )
    return rejection("arguments", "too_large", message)


def _too_deep() -> ArgumentRejected:
    message = f"The arguments are nested past the limit of {limits.ARGUMENT_LEVELS} levels."
    return rejection("arguments", "too_large", message)
