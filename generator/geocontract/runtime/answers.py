"""The parts that every answer shares, whatever the tool and however the call ended."""

from typing import Any

from geocontract.contract import wording
from geocontract.contract.notes import Note
from geocontract.contract.parameters import count_positions
from geocontract.declarations.validator import Call
from geocontract.errors import ArgumentRejected, CallFailed
from geocontract.operations.answer_rows import Answer
from geocontract.validation.arguments import to_json

_POSITIONS_ECHOED = 8


def values(call: Call) -> dict[str, Any]:
    """The arguments as they run: plain JSON, with defaults."""
    plain: dict[str, Any] = to_json(call.arguments, defaults=True)
    return plain


def ok(call: Call, arguments: dict[str, Any]) -> Answer:
    heading = _heading("ok", call.tool, call.schema_version)
    return heading | {"arguments": _summarised(arguments), "notes": call.notes}


def completed(answer: Answer, body: Answer, notes: list[Note]) -> Answer:
    return answer | {"notes": [*answer["notes"], *notes]} | body


def rejected(tool: object, version: str, rejection: ArgumentRejected) -> Answer:
    return _heading("rejected", tool, version) | {"errors": rejection.errors}


def failed(tool: object, version: str, failure: CallFailed) -> Answer:
    detail = {"code": failure.code, "message": str(failure), "retry": failure.retry}
    return _heading("failed", tool, version) | detail


def _heading(status: str, tool: object, version: str) -> Answer:
    name = wording.echo(tool) if isinstance(tool, str) else ""
    return {"status": status, "tool": name, "schema_version": version}


def _summarised(value: Any) -> Any:
    if isinstance(value, list):
        return [_summarised(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"type", "coordinates", "epsg"}:
        count = count_positions(value)
        return value | {"coordinates": f"{count} positions"} if count > _POSITIONS_ECHOED else value
    return {key: _summarised(item) for key, item in value.items()}
