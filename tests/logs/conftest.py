import json
from datetime import UTC, datetime, timedelta

import pytest

START = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.fixture(scope="session")
def entry():
    """A line of the log, so many seconds after the start. `wrong` gives codes by field."""

    def make(second=0, wrong=None, **changes):
        errors = [{"field": f, "code": code, "message": "No."} for f, code in (wrong or {}).items()]
        return {
            "format": 1,
            "time": (START + timedelta(seconds=second)).isoformat(),
            "tool": "find_features",
            "schema_version": "1.0.0",
            "spec_digest": "0" * 16,
            "status": "rejected" if errors else "ok",
            "arguments": {"layer": "roads"},
            "errors": errors,
            "notes": [],
            "duration_ms": 1.5,
        } | changes

    return make


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Writes entries as lines, and bytes as they are."""
    folder = tmp_path_factory.mktemp("logs")

    def log(parts, name="calls.jsonl"):
        lines = (p if isinstance(p, bytes) else json.dumps(p).encode() + b"\n" for p in parts)
        (folder / name).write_bytes(b"".join(lines))
        return folder / name

    return log
