"""Times rivals in turn, so that whatever else the machine is doing falls on all alike."""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from subprocess import PIPE
from typing import Any, TypeVar

T = TypeVar("T")

ROOT = Path(__file__).resolve().parent.parent
COMMAND = [sys.executable, "-m", "geocontract"]


def race(rounds: int, *rivals: Callable[[], object], batch: int = 1) -> list[float]:
    """The median seconds of one run of each rival, after a round that is not counted."""
    times: list[list[float]] = [[] for _ in rivals]
    for _ in range(rounds + 1):
        for rival, own in zip(rivals, times, strict=True):
            start = time.perf_counter()
            for _ in range(batch):
                rival()
            own.append((time.perf_counter() - start) / batch)
    return [statistics.median(own[1:]) for own in times]


@dataclass(frozen=True)
class Finished:
    output: str
    processor_s: float
    peak_mb: float


def run(command: Sequence[str | Path], given: str = "") -> Finished:
    """`given` goes to standard input, and must fit in a pipe."""
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True, cwd=ROOT) as process:
        assert process.stdin and process.stdout
        process.stdin.write(given)
        process.stdin.close()
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}\n{output}")
    return Finished(output, usage.ru_utime + usage.ru_stime, _peak_mb(usage))


def in_new_process(work: Callable[..., T], *arguments: Any) -> T:
    """A child's peak memory starts at its parent's, so the parent must stay small."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def own_peak_mb() -> float:
    return _peak_mb(resource.getrusage(resource.RUSAGE_SELF))


def _peak_mb(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def ok(answer: Any) -> Any:
    if answer["status"] != "ok":
        raise SystemExit(f"a call was not ok: {answer}")
    return answer


def agree(*answers: object) -> None:
    if any(answer != answers[0] for answer in answers):
        raise SystemExit(f"the answers differ: {answers}")


def slower(work: str, ours: float, theirs: float, most: float, grace_s: float = 0) -> None:
    target = f"at most {most:g}x" + (f" + {grace_s * 1000:g} ms" if grace_s else "")
    met = ours <= most * theirs + grace_s
    _row(work, _times(ours, theirs), f"{ours / theirs:.2f}x its time", target, met)


def faster(work: str, ours: float, theirs: float, least: float | None = None) -> None:
    target, met = f"at least {least:g}x" if least else "", theirs >= (least or 0) * ours
    _row(work, _times(ours, theirs), f"{theirs / ours:.2f}x as fast", target, met)


def larger(work: str, mb: float, other_mb: float, most: float) -> None:
    sizes, ratio = f"{mb:9.0f} MB against {other_mb:9.0f} MB", mb / other_mb
    _row(work, sizes, f"{ratio:.2f}x its size", f"at most {most:g}x", ratio <= most)


def _times(ours: float, theirs: float) -> str:
    return f"{ours * 1000:9.3f} ms against {theirs * 1000:9.3f} ms"


def _row(work: str, figures: str, ratio: str, target: str, met: bool) -> None:
    print(f"{work:<56}{figures}  {ratio:>17}  {target}{'' if met else '  MISSED'}", flush=True)
