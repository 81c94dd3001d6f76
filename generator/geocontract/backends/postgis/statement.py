"""One SQL statement under construction. Values enter only as parameters."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from psycopg import sql


@cache
def quoted(*parts: str) -> str:
    """An identifier. These come only from the spec and the database's own catalogue."""
    return sql.Identifier(*parts).as_string()


def all_of(conditions: Iterable[str]) -> str:
    return " AND ".join(conditions) or "true"


class Statement:
    def __init__(self) -> None:
        self.parameters: list[Any] = []
        self._steps: list[str] = []
        self._body = ""

    def bind(self, value: Any, sql_type: str) -> str:
        self.parameters.append(value)
        return f"${len(self.parameters)}::{sql_type}"

    def step(self, role: str, body: str) -> str:
        """Add a subquery that runs at most once, and return its name."""
        name = f"{role}_{len(self._steps) + 1}"
        self._steps.append(f"{name} AS MATERIALIZED (\n  {body})")
        return name

    def finish(self, body: str) -> "Statement":
        self._body = body
        return self

    @property
    def text(self) -> str:
        return "WITH " + ",\n".join(self._steps) + "\n" + self._body if self._steps else self._body
