"""Writes imported tools as YAML, each with its comments."""

import textwrap
from collections.abc import Iterator
from typing import Any

from geocontract.catalog.yaml_literals import inline
from geocontract.contract import wording
from geocontract.from_tools.declarations import Declaration
from geocontract.spec import prose

_NESTED = ("items", "one_of", "parameters", "http", "returns")
_WIDTH = 100


def lines(opening: str, declared: Declaration, indent: str) -> Iterator[str]:
    """`opening` is a key with its colon, or the dash of a list."""
    for remark in dict.fromkeys([*declared.losses, *declared.todo]):
        for line in textwrap.wrap(f"TODO: {remark}", _WIDTH - 2, break_long_words=False):
            yield f"{indent}# {wording.printable(line)}"
    plain = {key: value for key, value in declared.items() if key not in _NESTED}
    if "description" in plain:
        plain["description"] = prose.escaped(plain["description"])
    one_line = f"{indent}{opening} {inline(plain)}"
    if len(plain) == len(declared) and len(one_line) <= _WIDTH:
        yield one_line
        return
    yield indent + opening
    indent += "  "
    for key, value in plain.items():
        rows = value.split("\n") if key == "description" else []
        if len(rows) > 1 and all(map(str.isprintable, rows)):
            yield from [f"{indent}{key}: |-", *(row and f"{indent}  {row}" for row in rows)]
        else:
            yield f"{indent}{key}: {inline(value)}"
    for key in filter(declared.__contains__, _NESTED):
        yield from _nested(key, declared[key], indent)


def _nested(key: str, inner: Any, indent: str) -> Iterator[str]:
    if isinstance(inner, Declaration):
        yield from lines(f"{key}:", inner, indent)
        return
    yield f"{indent}{key}:{'' if inner else ' {}'}"
    for each in inner:
        opening, part = (
            ("-", each) if isinstance(inner, list) else (f"{inline(each)}:", inner[each])
        )
        yield from lines(opening, part, indent + "  ")
