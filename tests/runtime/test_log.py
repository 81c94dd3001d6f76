"""What a runner writes to the call log."""

import json
import subprocess
import sys
from collections import Counter
from datetime import datetime, timedelta

import pytest

import support
from geocontract.runtime.log import CallLog
from runtime import shop, wire

KEYS = "format time tool schema_version spec_digest status arguments errors notes duration_ms"
KEYS += " owner matched"


def read(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def test_every_call_is_logged_as_sent_and_stamped(demo, town, tmp_path):
    log = tmp_path / "calls.jsonl"
    line = {"type": "LineString", "coordinates": [[-3.19, 55.95 + n / 1e4] for n in range(50)]}
    long = wire.NEAR | {"region": line | {"epsg": 4326}, "limit": 1}
    with demo.connect(town, log=log, authorize=lambda request: not request.context) as runner:
        answers = [
            runner.call("spatial_query", json.dumps(long)),
            runner.call("spatial_query", wire.TOO_FAR),
            runner.call("spatial_query", wire.NEAR, context="a stranger"),
            runner.call("nothing", "{"),
        ]
    lines = read(log)
    assert [each["status"] for each in lines] == ["ok", "rejected", "failed", "rejected"]
    assert [each["arguments"] for each in lines] == [long, wire.TOO_FAR, wire.NEAR, "{"]
    assert lines[0]["notes"]
    assert lines[2].pop("code") == "denied"
    for each, answer in zip(lines, answers, strict=True):
        assert [*each] == KEYS.split()
        assert (each["format"], each["tool"]) == (1, answer["tool"])
        assert (each["schema_version"], each["spec_digest"]) == (demo.version, demo.digest)
        assert [each[key] for key in ("errors", "notes")] == [
            answer.get(key, []) for key in ("errors", "notes")
        ]
        assert datetime.fromisoformat(each["time"]).utcoffset() == timedelta(0)


def test_what_a_runner_took_can_be_replayed(demo, town, packages, tmp_path):
    log = tmp_path / "calls.jsonl"
    with demo.connect(town, log=log, decode_stringified=True) as runner:
        for provider in wire.MODELS:
            sent = wire.spelt(provider, wire.NEAR)
            quoted = sent | {"region": json.dumps(sent["region"])}
            calls = [("a", "spatial_query", sent), ("b", "spatial_query", quoted)]
            runner.respond(provider, wire.response(provider, calls))
    assert [line["status"] for line in read(log)] == ["ok"] * 2 * len(wire.MODELS)
    assert support.cli("replay", log, "--tools", packages("demo")).exit_code == 0


def test_values_can_be_kept_out(toolsets, tmp_path):
    log = tmp_path / "calls.jsonl"
    runner = toolsets("backoffice").connect(handlers=shop.handlers, log=log, log_values=False)
    runner.call("search_orders", {"customer_id": "c-4711"})
    runner.call("search_orders", {"customer_id": "c-4711", "status": "c-4711"})
    runner.call("search_orders", '{"customer_id": "c-4711')
    assert "c-4711" not in log.read_text()
    names = [[*(line["arguments"] or ())] for line in read(log)]
    assert names == [["customer_id"], ["customer_id", "status"], []]


@pytest.mark.slow
def test_several_processes_append_whole_lines(packages, tmp_path):
    log, writers = tmp_path / "calls.jsonl", []
    command = [sys.executable, "-m", "geocontract", "call", "--tools", packages("backoffice")]
    command += ["--hooks", shop.__file__, "--log", log]
    for _ in range(3):
        writers.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL))
    try:
        # Each line is larger than a pipe holds, which keeps the writers in step.
        for _ in range(40):
            for letter, writer in zip("abc", writers, strict=True):
                call = {"tool": "get_order", "arguments": {"order_id": letter * 100_000}}
                writer.stdin.write(json.dumps(call).encode() + b"\n")
    finally:
        for writer in writers:
            writer.communicate(timeout=60)
    counts = Counter(line["arguments"]["order_id"] for line in read(log))
    assert counts == {letter * 100_000: 40 for letter in "abc"}


@pytest.mark.parametrize("name", ["absent/calls.jsonl", "."])
def test_a_log_that_cannot_be_written_warns_and_the_call_stands(name, demo, town, tmp_path, caplog):
    with demo.connect(town, log=tmp_path / name) as runner:
        assert runner.call("spatial_query", wire.NEAR)["matched"] == wire.MATCHED
        (warning,) = caplog.records
    assert (warning.name, warning.levelname) == ("geocontract", "WARNING")
    assert "unrecorded" in caplog.text


def test_a_fault_in_logging_does_not_lose_an_answer(demo, town, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(CallLog, "record", lambda *_: 1 / 0)
    with demo.connect(town, log=tmp_path / "calls.jsonl") as runner:
        assert runner.call("spatial_query", wire.NEAR)["matched"] == wire.MATCHED
    assert "ZeroDivisionError" in caplog.text


def test_closing_writes_the_lines_that_had_to_wait(demo, town, tmp_path):
    log = tmp_path / "later/calls.jsonl"
    with demo.connect(town, log=log) as runner:
        runner.call("spatial_query", wire.NEAR)
        log.parent.mkdir()
    assert [line["arguments"] for line in read(log)] == [wire.NEAR]


def test_a_path_that_no_file_can_have_fails_no_call(demo, town, tmp_path, caplog):
    with demo.connect(town, log=tmp_path / "calls\0.jsonl") as runner:
        assert runner.call("spatial_query", wire.NEAR)["status"] == "ok"
    assert "The call log cannot be written" in caplog.text
