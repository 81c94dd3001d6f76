"""One layer and one question, so that each test shows only its fault."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from datasets import Layer, region
from servers import wait_until

COUNT = 60


def wells(word="old", count=COUNT):
    """A row of wells 100 m apart. Every name holds `word`, which tells versions apart."""
    shapes = [f"POINT({500_000 + 100 * n} 6650000)" for n in range(count)]
    columns = {
        "name": ("string", [f"{word} {n}" for n in range(count)]),
        "depth": ("integer", list(range(count))),
    }
    return Layer("point", 32633, shapes, columns)


NEAR = {
    "layer": "wells",
    "predicate": "dwithin",
    "region": region("POINT(500000 6650000)", 32633),
    "radius_m": 10_000,
    "limit": COUNT,
}


def ask(runner):
    return runner.call("spatial_query", NEAR)


def names(answer):
    assert answer["status"] == "ok", answer
    return [feature["name"] for feature in answer["features"]]


def assert_right(answer, word="old"):
    assert names(answer) == wells(word).columns["name"][1]


def assert_failed(answer, code, saying=""):
    assert (answer["status"], answer.get("code")) == ("failed", code), answer
    assert answer.keys() == {"status", "tool", "schema_version", "code", "message", "retry"}
    assert answer["retry"] == (code in ("timeout", "unavailable"))
    assert saying in answer["message"]
    assert not any(leak in answer["message"] for leak in ("/", "SELECT", "127.0.0.1", "hunter2"))


def logged(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


class Load(list):
    """The answers so far."""

    def wait_for(self, count):
        goal = len(self) + count
        wait_until(lambda: len(self) >= goal)


@contextmanager
def load(runner, threads=6):
    answers, done = Load(), threading.Event()

    def keep_asking():
        while not done.wait(0.002):
            answers.append(ask(runner))

    with ThreadPoolExecutor(threads) as pool:
        askers = [pool.submit(keep_asking) for _ in range(threads)]
        try:
            answers.wait_for(3 * threads)
            yield answers
        finally:
            done.set()
    for asker in askers:
        asker.result()
