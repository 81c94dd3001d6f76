"""An answer does not depend on the store of results, nor on the log."""

import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from faults.scene import COUNT, ask, assert_failed, assert_right, logged
from geocontract.runtime import log
from servers import Redis


def among(runner, result):
    return runner.call("find_features", {"layer": "wells", "among_ref": result})


def assert_answers_without_a_store(runner, earlier):
    assert_right(answer := ask(runner))
    assert answer["result_ref"] is None
    assert "result_not_stored" in [note["code"] for note in answer["notes"]]
    assert_failed(among(runner, earlier), "unavailable", "store of earlier results")


def assert_starts_afresh(runner, earlier):
    assert [error["code"] for error in among(runner, earlier)["errors"]] == ["unknown_ref"]
    assert ask(runner)["result_ref"] == earlier
    assert among(runner, earlier)["matched"] == COUNT


def test_redis_down(toolset, data):
    with Redis() as redis, toolset.connect(data, results=redis.url) as runner:
        result = ask(runner)["result_ref"]
        assert among(runner, result)["matched"] == COUNT
        redis.stop()
        assert_answers_without_a_store(runner, result)
        with toolset.connect(data, results=redis.url) as started_meanwhile:
            assert_answers_without_a_store(started_meanwhile, result)
        redis.start()
        assert_starts_afresh(runner, result)


def test_redis_restarted_between_calls(toolset, data):
    with Redis() as redis, toolset.connect(data, results=redis.url) as runner:
        result = ask(runner)["result_ref"]
        redis.stop()
        redis.start()
        assert_starts_afresh(runner, result)


def test_a_damaged_file_of_results(toolset, data, tmp_path):
    with toolset.connect(data, results=(file := tmp_path / "results.db")) as runner:
        result = ask(runner)["result_ref"]
        file.write_bytes(file.read_bytes()[:5000])
        assert_answers_without_a_store(runner, result)
        file.unlink()
        assert_starts_afresh(runner, result)


@contextmanager
def disk_full_at(size):
    """Python ignores SIGXFSZ, so a write past the limit is cut short and the next one fails."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def numbered(runner, number):
    answer = runner.call("find_features", {"layer": "wells", "offset": number})
    assert answer["matched"] == COUNT


def numbers(path):
    return [line["arguments"]["offset"] for line in logged(path)]


@pytest.mark.parametrize("room", [0, 25], ids=["between lines", "in a line"])
def test_the_logs_disk_fills_and_is_cleared(toolset, data, tmp_path, caplog, room):
    with toolset.connect(data, log=(path := tmp_path / "log")) as runner:
        numbered(runner, 0)
        with disk_full_at(path.stat().st_size + room):
            for number in (1, 2, 3):
                numbered(runner, number)
        assert numbers(path) == [0]
        assert ["cannot be written" in message for message in caplog.messages] == [True]
        numbered(runner, 4)
    assert numbers(path) == [0, 1, 2, 3, 4]


def test_lines_held_back_are_bounded_and_the_loss_is_told(
    toolset, data, tmp_path, caplog, monkeypatch
):
    with toolset.connect(data, log=(path := tmp_path / "log")) as runner:
        numbered(runner, 0)
        monkeypatch.setattr(log, "MOST_HELD_BYTES", 3.5 * path.stat().st_size)
        with disk_full_at(path.stat().st_size):
            for number in range(1, 9):
                numbered(runner, number)
        numbered(runner, 9)
    assert numbers(path) == [0, 6, 7, 8, 9]
    assert "5 calls went unrecorded" in caplog.messages[-1]


@pytest.mark.parametrize("recovers", [True, False])
def test_closing_writes_what_was_held_back_or_tells_of_the_loss(
    toolset, data, tmp_path, caplog, recovers
):
    (path := tmp_path / "volume/log").parent.mkdir()
    with toolset.connect(data, log=path) as runner:
        aside = path.parent.rename(tmp_path / "unmounted")
        numbered(runner, 7)
        if recovers:
            aside.rename(path.parent)
    assert ("1 calls went unrecorded" in caplog.text) != recovers
    assert not recovers or numbers(path) == [7]


def test_many_writers_after_one_that_was_killed_in_a_line(toolset, data, tmp_path):
    (path := tmp_path / "log").write_bytes(half := b'{"format": 1, "ti')
    with (
        toolset.connect(data, log=path) as one,
        toolset.connect(data, log=path) as other,
        ThreadPoolExecutor(8) as pool,
    ):
        list(pool.map(numbered, [one, other] * 100, range(200)))
    path.write_bytes(path.read_bytes().removeprefix(half + b"\n"))
    assert sorted(numbers(path)) == list(range(200))
