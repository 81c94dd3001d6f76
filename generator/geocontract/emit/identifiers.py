"""Python names for the things in a spec."""

import keyword
import re
from collections.abc import Container


def pascal(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in re.split(r"[_-]", name))


def words(name: str) -> str:
    """A name in Pascal case, with its words parted by underscores."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name)


def camel(name: str) -> str:
    """Of a name in Pascal case, or of a constant's."""
    name = pascal(name.lower()) if name.isupper() else name
    return re.sub(r"^[A-Z]+", lambda first: first[0].lower(), name)


def item_of(name: str) -> str:
    """What to call one item of a list. Only a plural that is plainly one loses its ending."""
    single = re.sub(r"(?<=[^aeiou])ies$", "y", name)
    single = re.sub(r"(?<=ss|ch|sh)es$|(?<=x)es$|(?<=[^siua])s$", "", single)
    return f"{name}Item" if single == name else single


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
