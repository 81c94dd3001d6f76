"""Runs every question on every package, side by side."""

import hashlib
import json
import logging
import threading
from collections.abc import Callable, Collection, Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from pydantic_core import to_jsonable_python

from geocontract.eval import clients, grading
from geocontract.eval.conversation import ANSWERED, Transcript, instruction
from geocontract.eval.questions import Question
from geocontract.eval.transcripts import Transcripts
from geocontract.runtime.hooks import AccessRequest
from geocontract.runtime.runner import Runner
from geocontract.toolset import Toolset

logger = logging.getLogger("geocontract")
_transcript: ContextVar[Transcript] = ContextVar("transcript")


def connect(toolset: Toolset, writers: Collection[str], options: Mapping[str, Any]) -> Runner:
    """A runner that denies every call of `writers`, and adds each call to its transcript."""
    authorize, on_call = options.get("authorize"), options.get("on_call")
    own = [name for name, tool in toolset._contents.surface.tools.items() if tool.has_handler]
    given = options.get("handlers") or {}
    # The other package may have other tools. `_never` stands in for a handler that is denied.
    handlers = {name: given[name] for name in own if name in given}
    handlers |= {name: _never for name in own if name in writers}

    def permit(request: AccessRequest) -> Any:
        return request.call.tool not in writers and (authorize is None or authorize(request))

    def record(line: dict[str, Any]) -> Any:
        if transcript := _transcript.get(None):
            transcript.calls.append(line)
        return on_call and on_call(line)

    return toolset.connect(
        **{**options, "handlers": handlers, "authorize": permit, "on_call": record}
    )


def _never(arguments: Any, context: Any) -> None:
    raise AssertionError("a tool that writes is not run")


@dataclass(frozen=True)
class Subject:
    """One package with a model."""

    toolset: Toolset
    loop: Callable[[Question, Transcript], None]
    setup: str
    """A digest of all that shapes a conversation, apart from the question."""


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:24]


@dataclass
class Trial:
    subject: Subject
    question: Question
    attempt: int
    transcript: Transcript

    @cached_property
    def key(self) -> str:
        asked = self.question
        return digest(
            self.subject.setup, asked.id, asked.question, instruction(asked), self.attempt
        )

    @property
    def is_right(self) -> bool:
        said = self.transcript
        return said.ended in ANSWERED and grading.is_right(said.answer, self.question)

    @property
    def outcome(self) -> str:
        return "not served" if self.transcript.error else "right" if self.is_right else "wrong"

    def run(self) -> None:
        transcript = self.transcript
        token = _transcript.set(transcript)
        try:
            self.subject.loop(self.question, transcript)
            transcript.answer = to_jsonable_python(transcript.answer, inf_nan_mode="null")
        except Exception as error:  # noqa: BLE001
            transcript.error = clients.describe(error)
        finally:
            _transcript.reset(token)
        outage = any(call.get("code") == "unavailable" for call in transcript.calls)
        if outage and not transcript.error and not self.is_right:
            transcript.error = "The data was unavailable to a call."


def plan(subjects: list[Subject], questions: list[Question], repeat: int) -> list[Trial]:
    """The packages take turns, so that a model that drifts during a run affects both alike."""
    order = product(range(1, repeat + 1), questions, subjects)
    return [Trial(subject, question, attempt, Transcript()) for attempt, question, subject in order]


def run(
    trials: list[Trial],
    transcripts: Transcripts,
    resume: bool | None,
    concurrency: int,
    stopping: threading.Event,
) -> Generator[tuple[Trial, bool]]:
    """Each trial as it ends, and whether it was resumed. By default only a stopped run resumes."""

    def run_and_keep(trial: Trial) -> Trial:
        trial.run()
        heading = {"id": trial.question.id, "attempt": trial.attempt}
        heading["spec_digest"] = trial.subject.toolset.digest
        transcripts.add(trial.key, heading, trial.transcript)
        return trial

    with ThreadPoolExecutor(concurrency) as pool:
        try:
            started = []
            for trial in trials:
                kept = transcripts.latest.get(trial.key)
                if kept and (trial.key not in transcripts.completed if resume is None else resume):
                    trial.transcript = kept
                    yield trial, True
                else:
                    started.append(pool.submit(run_and_keep, trial))
            for future in as_completed(started):
                yield future.result(), False
        except BaseException:
            # The requests in flight are paid for, so they may finish.
            stopping.set()
            pool.shutdown(wait=False, cancel_futures=True)
            logger.warning("Stopping. Run the same command again to resume.")
            raise
    if not any(trial.transcript.error for trial in trials):
        transcripts.complete([trial.key for trial in trials])
