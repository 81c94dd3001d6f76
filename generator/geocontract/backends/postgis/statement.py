"""SQL under construction. A call's values enter only as parameters."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from psycopg import sql

# No identifier or literal can hold a NUL, so it marks the places that `finish` fills.
_PARAMETER, _STEP = re.compile("\0\\$(\\d+)\0"), re.compile("\0([a-z]+_\\d+)\0")

Bind = Callable[[Any, str], str]
"""Gives the SQL for a value of some SQL type."""


@cache
def quoted(*parts: str) -> str:
    """An identifier. These come only from the spec and the database's own catalogue."""
    return sql.Identifier(*parts).as_string()


def literal(value: Any, sql_type: str) -> str:
    """For what the spec or the application gives. A call's arguments are always parameters."""
    return f"{sql.Literal(value).as_string()}::{sql_type}"


def all_of(conditions: Iterable[str]) -> str:
    return " AND ".join(conditions) or "true"


def let(name: str, value: str, body: str) -> str:
    """`body` with `value` computed once, as `name`.

    Here and elsewhere `OFFSET 0` is a fence: it keeps the planner from repeating a costly
    expression, or from reordering a join.
    """
    return f"(SELECT {body} FROM (SELECT {value} AS {name} OFFSET 0) {name}_once)"


@dataclass(frozen=True)
class Sql:
    text: str
    parameters: list[Any]


class Statement:
    """Collects parameters and steps. It can be finished many times, each with those it uses."""

    def __init__(self) -> None:
        self._values: list[Any] = []
        self._steps: dict[str, str] = {}
        self.repeats_a_search = False
        """Whether a GiST index is searched once for each of many rows."""

    def bind(self, value: Any, sql_type: str = "") -> str:
        """With no type, the database takes that of what the value is compared with."""
        self._values.append(value)
        return f"\0${len(self._values) - 1}\0{sql_type and '::'}{sql_type}"

    def step(self, role: str, body: str) -> str:
        """Add a subquery that runs at most once, and return its name."""
        name = f"{role}_{len(self._steps) + 1}"
        self._steps[name] = body
        return f"\0{name}\0"

    def finish(self, body: str) -> Sql:
        wanted, steps = set(_STEP.findall(body)), []
        for name, step in reversed(self._steps.items()):
            if name in wanted:
                wanted.update(_STEP.findall(step))
                steps.append(f"{name} AS MATERIALIZED (\n  {step})")
        text = "WITH " + ",\n".join(reversed(steps)) + "\n" + body if steps else body
        numbers: dict[int, int] = {}

        def numbered(found: re.Match[str]) -> str:
            return f"${numbers.setdefault(int(found[1]), len(numbers) + 1)}"

        text = _PARAMETER.sub(numbered, text).replace("\0", "")
        return Sql(text, [self._values[at] for at in numbers])
