"""Measures `geocontract report`: its memory and time on long logs, and how its alerts behave.

Run it on Linux or macOS: `python -m benchmarks.log_report`.
"""

import json
import random
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks import measure
from geocontract.logs import change_points

GENERATED = measure.ROOT / "generated"
SIZES = (250_000, 500_000, 1_000_000)
MEMORY_LIMIT_MB = 200
TRIALS = 1000
FIELDS = 5


def write_log(path: Path, lines: int) -> None:
    """The demo's example calls. Some invent a key, and one field gets worse after a release."""
    rng = random.Random(0)
    examples = [json.loads(p.read_bytes()) for p in sorted(GENERATED.glob("examples/*.json"))]
    start = datetime(2026, 1, 1, tzinfo=UTC)
    with path.open("w", encoding="utf-8") as file:
        for index in range(lines):
            call, late = rng.choice(examples), index > 0.7 * lines
            rate = 0.2 if late and call["tool"] == "spatial_query" else 0.02
            errors = []
            if "layer" in call["arguments"] and rng.random() < rate:
                errors.append({"field": "layer", "code": "not_in_enum", "message": "Give a layer."})
            if rng.random() < 0.05:
                errors.append({"field": f"key_{index}", "code": "unknown_field", "message": "No."})
            line = {
                "format": 1,
                "time": (start + timedelta(seconds=index + rng.uniform(0, 3))).isoformat(),
                **call,
                "schema_version": "1.1.0" if late else "1.0.0",
                "spec_digest": "0" * 16,
                "status": "rejected" if errors else "ok",
                "errors": errors,
                "notes": [],
                "duration_ms": round(rng.lognormvariate(2, 1), 2),
            }
            file.write(json.dumps(line) + "\n")


def report(log: Path) -> measure.Finished:
    page = log.with_suffix(".html")
    return measure.run([*measure.COMMAND, "report", log, "--tools", GENERATED, "--html", page])


def alerts(rng: np.random.Generator, rates: np.ndarray) -> list[change_points.Step]:
    """The steps of one field among `FIELDS`, given the chance of a rejection in each call."""
    rejected = np.flatnonzero(rng.random(len(rates)) < rates)
    return change_points.find(rejected, len(rates), FIELDS * change_points.test_count(len(rates)))


def main() -> None:
    print("lines      CPU s  per line, against the first  peak MB  of the limit")
    with tempfile.TemporaryDirectory() as folder:
        first = None
        for lines in SIZES:
            write_log(log := Path(folder, "calls.jsonl"), lines)
            done = report(log)
            seconds, peak = done.processor_s, done.peak_mb
            first = first or seconds / lines
            ratio, share = seconds / lines / first, peak / MEMORY_LIMIT_MB
            print(f"{lines:>9,}  {seconds:5.1f}  {ratio:27.2f}  {peak:7.0f}  {share:12.2f}")

    rng = np.random.default_rng(0)
    print(f"\n2% to 20%, {TRIALS} logs each, {FIELDS} fields")
    print("calls before  calls after  flagged  median error of the start, in calls")
    for before, after in ((200, 200), (500, 200), (1000, 100), (1000, 200), (100_000, 200)):
        rates = np.repeat([0.02, 0.2], [before, after])
        found = [each[0].start for _ in range(TRIALS) if (each := alerts(rng, rates))]
        error = np.median(np.abs(np.array(found) - before))
        print(f"{before:>12,}  {after:>11}  {len(found) / TRIALS:7.1%}  {error:.0f}")

    print(f"\nSteady, {TRIALS} logs each, {FIELDS} fields")
    print("  calls  rate  logs with an alert")
    for calls, rate in ((300, 0.02), (2000, 0.02), (2000, 0.2), (20_000, 0.02)):
        rates = np.full(calls, rate)
        raised = sum(any(alerts(rng, rates) for _ in range(FIELDS)) for _ in range(TRIALS))
        print(f"{calls:>7,}  {rate:4.0%}  {raised / TRIALS:.1%}")


if __name__ == "__main__":
    main()
