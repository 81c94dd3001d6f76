"""The figures of a run, and its comparison with another."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from geocontract.eval import grading, significance
from geocontract.eval.trials import Trial


def summary(trials: Sequence[Trial]) -> dict[str, Any]:
    """Counts are of the conversations that were served, but for the tokens, which were all paid."""
    served = [trial for trial in trials if not trial.transcript.error]
    results = [_result(trial) for trial in served]
    first_calls = [call for trial in served for call in trial.transcript.calls[:1]]
    right = sum(result["right"] for result in results)
    read = sum(trial.transcript.input_tokens for trial in trials)
    written = sum(trial.transcript.output_tokens for trial in trials)
    return {
        "schema_version": trials[0].subject.toolset.version,
        "spec_digest": trials[0].subject.toolset.digest,
        "questions": len({trial.question.id for trial in trials}),
        "served": len(served),
        "right": right,
        "share_right": right / len(served) if served else None,
        "calls": sum(result["calls"] for result in results),
        "rejected": sum(result["rejected"] for result in results),
        "first_calls": len(first_calls),
        "first_calls_valid": sum(call["status"] != "rejected" for call in first_calls),
        "tokens": read + written,
        "input_tokens": read,
        "output_tokens": written,
        "results": results,
        "errors": [
            {"id": trial.question.id, "attempt": trial.attempt, "message": trial.transcript.error}
            for trial in trials
            if trial.transcript.error
        ],
    }


def _result(trial: Trial) -> dict[str, Any]:
    transcript = trial.transcript
    return {
        "id": trial.question.id,
        "attempt": trial.attempt,
        "right": trial.is_right,
        "answer": grading.parse(transcript.answer),
        "expected": trial.question.answer,
        "ended": transcript.ended,
        "calls": len(transcript.calls),
        "rejected": sum(call["status"] == "rejected" for call in transcript.calls),
    }


def comparison(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """Of two summaries, on the questions that were served for both."""
    old, new = _shares(before), _shares(after)
    differences = {key: new[key] - old[key] for key in new if key in old}
    verdict = significance.verdict([*differences.values()])
    return {
        "compared": len(differences),
        "changed": [
            {"id": key, "before": float(old[key]), "after": float(new[key])}
            for key, difference in differences.items()
            if difference
        ],
        "p_value": significance.p_value([*differences.values()]),
        "could_be_chance": verdict not in ("better", "worse"),
        "verdict": verdict,
    }


def _shares(scores: dict[str, Any]) -> dict[Any, Fraction]:
    attempts = defaultdict(list)
    for result in scores["results"]:
        attempts[result["id"]].append(result["right"])
    return {key: Fraction(sum(right), len(right)) for key, right in attempts.items()}
