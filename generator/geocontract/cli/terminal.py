"""Prints text that may hold anything, such as a name that a model made up."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import click

from geocontract.contract.wording import printable


def say(line: str = "", *, err: bool = False) -> None:
    click.echo(printable(line).encode(), err=err)


def say_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def table(heading: Sequence[str], rows: Iterable[Sequence[str]], numeric: Iterable[int]) -> None:
    """The columns with an index in `numeric` are set to the right."""
    cells, right = [list(map(printable, row)) for row in (heading, *rows)], set(numeric)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            c.rjust(widths[i]) if i in right else c.ljust(widths[i]) for i, c in enumerate(row)
        )
        say(f"  {'  '.join(padded)}".rstrip())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
