"""The parameters of a tool, by the paths under which a report counts them."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import Any

from geocontract.contract.parameters import Parameter
from geocontract.contract.surface import Tool

_ITEM = "[]"


@lru_cache(maxsize=4096)
def without_indexes(field: str) -> str:
    """`where[3].value[0]` is counted as `where[].value`."""
    return re.sub(r"\[\d*\]", _ITEM, re.sub(r"(\[\d*\])+$", "", field)) or "arguments"


class Paths:
    def __init__(self, tool: Tool) -> None:
        # A call does not say which option of a union it took, so the options share a path.
        declared: dict[str, list[Parameter]] = defaultdict(list, {"": [tool.arguments]})
        optional = {}
        for full, parameter in tool.arguments.walk():
            path = re.sub(r"\|\d+", "", full)
            declared[path] += [parameter, *parameter.branches.values()]
            if not parameter.required:
                optional[path] = parameter.default
        self.keys = {
            path: [key for p in some for key in p.members] for path, some in declared.items()
        }
        """What may be given inside each parameter."""
        self.optional = [(path, _steps(path), default) for path, default in optional.items()]
        self._maps = [path for path, some in declared.items() if any(p.type == "map" for p in some)]

    @property
    def fields(self) -> set[str]:
        """Every field that a rejection may name, unless the model made it up."""
        inner = {f"{path}.{key}" for path, keys in self.keys.items() if path for key in keys}
        return {*map(without_indexes, self.keys), *inner}

    def enclosing_map(self, field: str) -> str | None:
        """The keys of a map are the caller's data, so a report names only the map."""
        return next((path for path in self._maps if field.startswith(f"{path}.")), None)


def values_at(arguments: dict[str, Any], steps: list[str]) -> list[Any]:
    """Every value at a path, which may lead through lists and maps."""
    if steps[0] not in arguments:
        return []
    values = [arguments[steps[0]]]
    for step in steps[1:]:
        if step == _ITEM:
            holders = [
                v.values() if isinstance(v, dict) else v
                for v in values
                if isinstance(v, dict | list)
            ]
            values = [item for holder in holders for item in holder]
        else:
            values = [value[step] for value in values if isinstance(value, dict) and step in value]
    return values


def _steps(path: str) -> list[str]:
    return path.replace(_ITEM, f".{_ITEM}").split(".")
