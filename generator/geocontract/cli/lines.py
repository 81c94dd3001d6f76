"""Calls from the command line or from standard input, each answered by one flushed line."""

import codecs
import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

import click

from geocontract import answers, limits
from geocontract.answers import Answer
from geocontract.cli.options import FINDINGS
from geocontract.errors import ArgumentRejected, rejection
from geocontract.validation import gate

# Arguments sent as JSON text are escaped twice, which can make them several times longer.
_LINE_BYTES = 8 * limits.ARGUMENT_BYTES


def answer_all(
    tool: str | None, arguments: str | None, version: str, answer: Callable[[Any, Any], Answer]
) -> None:
    """Exits with status 1 if any answer was not ok."""
    if tool is not None and arguments is None:
        raise click.UsageError("give both TOOL and JSON, or neither to read standard input")
    all_ok = True
    for line in [None] if tool is not None else _lines():
        try:
            reply = answer(*((tool, arguments) if line is None else _split(line)))
        except ArgumentRejected as rejected:
            reply = answers.rejected(None, version, rejected)
        click.echo(json.dumps(reply, ensure_ascii=False).encode(errors="backslashreplace"))
        all_ok &= reply["status"] == "ok"
    if not all_ok:
        click.get_current_context().exit(FINDINGS)


def _lines() -> Iterator[bytes]:
    stream = sys.stdin.buffer
    while line := stream.readline(_LINE_BYTES):
        rest = line
        while len(rest) == _LINE_BYTES and not rest.endswith(b"\n"):
            rest = stream.readline(_LINE_BYTES)
        if (text := line.removeprefix(codecs.BOM_UTF8)).strip():
            yield text


def _split(line: bytes) -> tuple[Any, Any]:
    call = gate.parse(line, _LINE_BYTES - len(codecs.BOM_UTF8) - 1)
    if not isinstance(call, dict):
        raise rejection("arguments", "malformed_json", "Each line is {tool, arguments}.")
    return call.get("tool"), call.get("arguments", {})
