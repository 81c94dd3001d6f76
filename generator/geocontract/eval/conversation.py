"""One question put to a model, from the first message to its answer."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from geocontract.errors import ArgumentRejected, GeocontractError, IncompleteTurn, rejection
from geocontract.eval import grading
from geocontract.eval.clients import Client
from geocontract.eval.questions import Question
from geocontract.operations.answer_rows import Answer
from geocontract.runtime import answers, provider_messages, tool_lists
from geocontract.runtime.runner import Runner
from geocontract.runtime.sync_async import finish, in_this_thread
from geocontract.runtime.turns import ToolCall
from geocontract.validation import json_input

SUBMIT = "submit_answer"
ANSWERED = "submitted", "text"
_SUBMIT_DESCRIPTION = "Give the final answer to the question. This ends the conversation."
_SUBMIT_PARAMETERS = {"answer": {"type": "string", "description": "JSON as text, or plain text."}}
# Stop reasons that are the model's doing, as a cut is. Any other is the endpoint's fault.
_OWN_FAULT = (
    *("refusal", "content_filter", "content_filtered", "guardrail_intervened", "safety", "spii"),
    *("recitation", "language", "blocklist", "prohibited_content", "model_armor", "jailbreak"),
    *("malformed_model_output", "malformed_response", "schema_enforcement_failed"),
    *("unexpected_tool_call", "too_many_tool_calls", "max_messages"),
)


@dataclass
class Transcript:
    """Stored, so a field may be added with a default, but never renamed or removed."""

    ended: str = ""
    """One of `ANSWERED`, or why there is no answer."""
    answer: Any = None
    error: str | None = None
    """Why the question was not served."""
    calls: list[dict[str, Any]] = field(default_factory=list)
    """Lines of the call log."""
    messages: list[Any] = field(default_factory=list)
    input_tokens: int = 0
    output_tokens: int = 0


def own_loop(
    function: Callable[[str, Runner], Any], runner: Runner, asked: Question, transcript: Transcript
) -> None:
    transcript.answer = finish(in_this_thread(function, asked.question, runner))
    transcript.ended = "no answer" if transcript.answer is None else "text"


@dataclass(frozen=True)
class Loop:
    client: Client
    provider: str
    runner: Runner
    context: Any
    max_turns: int
    stopping: threading.Event

    def __call__(self, question: Question, transcript: Transcript) -> None:
        system = f"{self.runner.prompt(self.context)}\n{instruction(question)}"
        tools = self.runner.definitions(self.provider, self.context)
        tool_lists.add(tools, SUBMIT, _SUBMIT_DESCRIPTION, _SUBMIT_PARAMETERS)
        history = transcript.messages
        history.append(self.client.opening(question.question))
        for _ in range(self.max_turns):
            if self.stopping.is_set():
                raise GeocontractError("the run was stopped")
            reply = self.client.send(system, tools, history)
            history += reply.turn
            transcript.input_tokens += reply.tokens[0]
            transcript.output_tokens += reply.tokens[1]
            history += self._results(reply.response, reply.text, transcript)
            if transcript.ended:
                return
        transcript.ended = "out of turns"

    def _results(self, response: Any, text: str | None, transcript: Transcript) -> list[Any]:
        turn = self.runner._turn(self.provider, response)
        try:
            if turn.is_final():
                if not (text or turn.reason):
                    raise GeocontractError("the reply has no text, no call and no stop reason")
                transcript.answer, transcript.ended = text, "text" if text else "no answer"
                return []
        except IncompleteTurn as incomplete:
            if turn.stop != "cut" and incomplete.reason.lower() not in _OWN_FAULT:
                raise
            transcript.ended = incomplete.reason
            return []
        if turn.stop != "normal":
            return self.runner.respond(self.provider, response, self.context)
        results = [self._answer(call, transcript) for call in turn.ours]
        shape = self.runner._contents.provider(self.provider).messages
        return provider_messages.write(shape, turn, results)

    def _answer(self, call: ToolCall, transcript: Transcript) -> Answer:
        if call.name != SUBMIT:
            return self.runner.call(call.name, call.arguments, self.context, provider=self.provider)
        try:
            sent = json_input.admit(call.arguments)[0]
            if not isinstance(sent, dict) or "answer" not in sent:
                raise rejection("answer", "missing", "Give the answer as the argument `answer`.")
        except ArgumentRejected as rejected:
            return answers.rejected(SUBMIT, self.runner._contents.surface.version, rejected)
        if not transcript.ended:
            transcript.answer, transcript.ended = sent["answer"], "submitted"
        return {"status": "ok"}


def instruction(question: Question) -> str:
    return (
        f"Find the answer to the user's question with the tools, and then call {SUBMIT}. "
        f"The answer must be {grading.form(question.answer)}."
    )
