"""Python names for the things in a spec."""

import keyword
import re
from collections.abc import Container


def pascal(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in re.split(r"[_-]", name))


def constant(*parts: str) -> str:
    return "_".join(re.findall(r"[A-Z0-9]+", "_".join(parts).upper()))


def unused(name: str, taken: Container[object], separator: str = "") -> str:
    candidate, count = name, 1
    while candidate in taken:
        count += 1
        candidate = f"{name}{separator}{count}"
    return candidate


def is_attribute(key: str) -> bool:
    """Whether a class body can declare this key, and hide no type by it."""
    is_type = key in ("str", "int", "float", "bool", "list", "dict") or key[:1].isupper()
    return key.isidentifier() and not (keyword.iskeyword(key) or key.startswith("__") or is_type)
