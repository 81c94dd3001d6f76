"""Calls from the command line or from standard input, each answered by one flushed line."""

import io
import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

import click

from geocontract.contract import limits
from geocontract.errors import ArgumentRejected, rejection
from geocontract.operations.answer_rows import Answer
from geocontract.runtime import answers
from geocontract.validation import json_input

# Arguments sent as JSON text are escaped twice, which can make them several times longer.
_LINE_BYTES = 8 * limits.ARGUMENT_BYTES


def answer_all(
    tool: str | None,
    arguments: str | None,
    version: str,
    answer: Callable[[Any, Any], Answer],
    heard: Callable[[Answer], None] = lambda _: None,
) -> bool:
    """Whether every answer was ok. `heard` gets each once printed, an unreadable line's too."""
    if tool is not None and arguments is None:
        raise click.UsageError("give both TOOL and JSON, or neither to read standard input")
    all_ok = True
    for line in [None] if tool is not None else _lines():
        try:
            reply = answer(*((tool, arguments) if line is None else _split(line)))
        except ArgumentRejected as rejected:
            reply = answers.rejected(None, version, rejected)
        click.echo(json.dumps(reply, ensure_ascii=False).encode(errors="backslashreplace"))
        heard(reply)
        all_ok &= reply["status"] == "ok"
    return all_ok


def _lines() -> Iterator[str]:
    """Of a line that is too long, only enough to show that it is."""
    # A byte that is not UTF-8 is kept, so that only its own line is rejected.
    stream = io.TextIOWrapper(sys.stdin.buffer, "utf-8", "surrogateescape")
    try:
        while rest := stream.readline(_LINE_BYTES + 2):
            # Files that were joined have a byte-order mark each.
            line = rest.removeprefix("\ufeff")
            while rest and not rest.endswith("\n"):
                rest = stream.readline(_LINE_BYTES)
            if len(line) > _LINE_BYTES or line.strip():
                yield line
    finally:
        stream.detach()


def _split(line: str) -> tuple[Any, Any]:
    if json_input.UNSTORABLE.search(line):
        raise rejection("arguments", "malformed_json", "This line is not text in UTF-8.")
    call = json_input.parse(line, _LINE_BYTES)
    if not isinstance(call, dict):
        raise rejection("arguments", "malformed_json", "Each line is {tool, arguments}.")
    return call.get("tool"), call.get("arguments", {})
