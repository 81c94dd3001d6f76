"""The path of a call: validate, plan, authorize, run, log."""

import json
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from geocontract.backends.deadline import Deadline
from geocontract.contract import wording
from geocontract.errors import ArgumentRejected, CallFailed, GeocontractError
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Plan
from geocontract.runtime import answers, definitions, handlers, provider_messages, telemetry
from geocontract.runtime.executor import Executor
from geocontract.runtime.log import CallLog
from geocontract.runtime.package import Contents
from geocontract.runtime.sync_async import Waiting, finish, in_this_thread, on_the_loop
from geocontract.runtime.turns import ToolCall, Turn
from geocontract.validation import json_input
from geocontract.validation.arguments import Arguments, to_json
from geocontract.validation.provider_encoding import Spelling
from geocontract.validation.validator import Call, Validator

logger = logging.getLogger("geocontract")


@dataclass(frozen=True)
class AccessRequest:
    """What `authorize` is asked about."""

    call: Call
    context: Any
    layers: frozenset[str]
    """Every layer that the call reads, through refs and earlier results too."""


@dataclass(frozen=True)
class Caller:
    """A context still to be worked out from a request. If that raises, the call is denied."""

    identify: Callable[[Any], Any]
    request: Any


Handler = Callable[[Any, Any], Any]
Authorize = Callable[[AccessRequest], Any]
OnCall = Callable[[dict[str, Any]], Any]


class Runner:
    """Answers calls. Get one from `toolset.connect`. It is safe to share between threads."""

    def __init__(
        self,
        *,
        contents: Contents,
        folder: Path,
        validator: Validator,
        executor: Executor | None,
        handlers: Mapping[str, Handler],
        authorize: Authorize | None,
        log: CallLog | None,
        on_call: OnCall | None,
        decode_stringified: bool,
    ) -> None:
        self._contents = contents
        self._folder = folder
        self._surface = contents.surface
        self._validator = validator
        self._executor = executor
        self._handlers = dict(handlers)
        self._authorize = authorize
        self._log = log
        self._on_call = on_call
        self._decode_stringified = decode_stringified

    def definitions(self, provider: str, context: Any = None) -> list[Any]:
        """A fresh copy of the list that `provider` takes as `tools`."""
        return definitions.read(self._folder, self._contents, provider)

    def prompt(self, context: Any = None) -> str:
        """The catalogue of layers and fields, for a system prompt."""
        return definitions.prompt(self._folder)

    def ping(self) -> None:
        """Raises `GeocontractError`, with the cause, if the data cannot be reached."""
        try:
            if self._executor:
                self._executor.backend.ping(Deadline(self._executor.timeout_s))
        except CallFailed as failure:
            cause = f" ({str(failure.__cause__).strip()})" if failure.__cause__ else ""
            raise GeocontractError(f"{failure}{cause}") from failure

    def call(
        self, tool: str, arguments: Any, context: Any = None, *, provider: str | None = None
    ) -> Answer:
        """Answer one call, as a dict, JSON text or its model. A wrong one is answered, not raised.

        With `provider`, the arguments are spelt as that provider's definitions ask.
        """
        return finish(
            self._call(ToolCall(None, tool, arguments), context, in_this_thread, provider)
        )

    async def acall(
        self, tool: str, arguments: Any, context: Any = None, *, provider: str | None = None
    ) -> Answer:
        """Like `call`, with everything that may block kept off the event loop."""
        return await self._call(ToolCall(None, tool, arguments), context, on_the_loop, provider)

    def finished(self, provider: str, response: Any) -> bool:
        """Whether a response is the model's answer. Raises `IncompleteTurn` if the turn failed."""
        return self._turn(provider, response).is_final()

    def respond(self, provider: str, response: Any, context: Any = None) -> list[Any]:
        """Answer every tool call in a response, in order. Returns the result messages alone."""
        return finish(self._respond(provider, response, context, in_this_thread))

    async def arespond(self, provider: str, response: Any, context: Any = None) -> list[Any]:
        """Like `respond`, with everything that may block kept off the event loop."""
        return await self._respond(provider, response, context, on_the_loop)

    def close(self) -> None:
        if self._executor:
            self._executor.close()
        if self._log:
            self._log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await on_the_loop(self.close)

    def _turn(self, provider: str, response: Any) -> Turn:
        shape = self._contents.provider(provider).messages
        return provider_messages.read(provider, shape, response, self._surface.name)

    async def _respond(
        self, provider: str, response: Any, context: Any, wait: Waiting
    ) -> list[Any]:
        turn = self._turn(provider, response)
        # One at a time, since a call may depend on what an earlier one wrote.
        answered = [
            await self._call(call, context, wait, provider, turn.refusal()) for call in turn.ours
        ]
        return provider_messages.write(self._contents.provider(provider).messages, turn, answered)

    def _canonical(self, name: Any, arguments: Any, spelling: Spelling) -> Any:
        """Undo the provider's own spelling. Whatever is wrong is left for the validator to name."""
        tool = self._surface.tools.get(name) if isinstance(name, str) else None
        if tool is None or spelling == Spelling():
            return arguments
        try:
            sent = json_input.admit(arguments)[0]
        except ArgumentRejected:
            return arguments
        decoded = spelling.decode(tool.arguments, sent)
        if isinstance(decoded, str):  # The arguments were encoded twice, and must stay so.
            return json.dumps(decoded)
        return decoded if isinstance(decoded, dict) else arguments

    async def _call(
        self,
        call: ToolCall,
        context: Any,
        wait: Waiting,
        provider: str | None,
        refusal: GeocontractError | None = None,
    ) -> Answer:
        tool, sent = call.name, call.arguments
        if isinstance(sent, Arguments):
            sent = to_json(sent, defaults=False)
        if provider is not None:
            spelling = self._contents.provider(provider).spelling
            sent = await wait(self._canonical, tool, sent, spelling)
        started, version = time.perf_counter(), self._surface.version
        with telemetry.call(self._known(tool), call.id, sent) as trace:
            try:
                if refusal:
                    raise refusal
                answer = await self._answer(tool, sent, context, wait)
            except ArgumentRejected as rejected:
                answer = answers.rejected(tool, version, rejected)
            except CallFailed as failure:
                if failure.__cause__:
                    logger.warning("%s failed: %s (%s)", tool, failure, failure.__cause__)
                answer = answers.failed(tool, version, failure)
            except Exception:
                logger.exception("%s failed", tool)
                answer = answers.failed(tool, version, _internal())
            except BaseException:
                # Cancelled, perhaps after a handler has acted, so the log must still show it.
                cancelled = answers.failed(tool, version, CallFailed("timeout", "Cancelled."))
                await self._record(cancelled, sent, started, in_this_thread)
                raise
            trace(answer)
            await self._record(answer, sent, started, wait)
        return answer

    def _known(self, tool: Any) -> str:
        """A name that a model made up must not become a label of a metric."""
        return tool if isinstance(tool, str) and tool in self._surface.tools else "_OTHER"

    async def _record(self, answer: Answer, sent: Any, started: float, wait: Waiting) -> None:
        if not self._log:
            return
        try:
            line = await wait(self._log.record, answer, sent, time.perf_counter() - started)
            if self._on_call:
                await wait(self._on_call, json.loads(line), hook=True)
        except Exception:
            # The call has had its effect, so its answer must not be lost.
            logger.warning("A call of %s went unrecorded", answer["tool"], exc_info=True)

    async def _answer(self, name: Any, sent: Any, context: Any, wait: Waiting) -> Answer:
        answer: Answer
        with telemetry.step("validate", self._known(name)):
            call, answer, plan = await wait(self._prepare, name, sent)
        if isinstance(context, Caller):
            context = await _ask("context", context.identify, context.request, wait)
        if self._authorize is not None:
            request = AccessRequest(call, context, plan.layers if plan else frozenset())
            if await _ask("authorize", self._authorize, request, wait) is not True:
                raise _denied()
        tool = self._surface.tools[name]
        if plan and self._executor:
            with telemetry.step("query", name):
                body, notes = await wait(self._executor.answer, tool, plan, answer)
            answer = answers.completed(answer, body, notes)
        if not tool.has_handler:
            return answer
        try:
            returned = await wait(self._handlers[name], call.arguments, context, hook=True)
        except Exception as raised:  # noqa: BLE001  `failure` logs it.
            raise handlers.failure(tool, raised) from None
        result, notes = await wait(handlers.result, tool, returned, self._surface.units)
        return answers.completed(answer, {"result": result}, notes)

    def _prepare(self, name: Any, sent: Any) -> tuple[Call, Answer, Plan | None]:
        call = self._validator.validate(name, sent, decode_stringified=self._decode_stringified)
        tool, values = self._surface.tools[name], answers.values(call)
        plan = self._executor.plan(tool, values) if self._executor else None
        return call, answers.ok(call, values), plan


async def _ask(name: str, hook: Callable[[Any], Any], request: Any, wait: Waiting) -> Any:
    try:
        return await wait(hook, request, hook=True)
    except Exception:
        logger.exception("%s raised, so the call is denied", name)
        raise _denied() from None


def _denied() -> CallFailed:
    return CallFailed("denied", "This call is not permitted. Do not try it again in any form.")


def _internal() -> CallFailed:
    return CallFailed("internal", "The tool failed. The cause is in the server's log.")


def check_hook(name: str, hook: object) -> None:
    if hook is not None and not callable(hook):
        raise GeocontractError(f"`{name}` must be a function, not a {type(hook).__name__}")


def check_handlers(contents: Contents, handlers: Mapping[str, Handler]) -> None:
    if not isinstance(handlers, Mapping):
        raise GeocontractError("`handlers` must map the name of each tool to its function")
    own = [name for name, tool in contents.surface.tools.items() if tool.has_handler]
    for name, handler in handlers.items():
        if name not in own:
            problem = f"`{name}` is not a tool that the application runs"
            if name in contents.surface.tools:
                raise GeocontractError(f"{problem}; it is built in, so remove its handler")
            cure = wording.cure(str(name), own) if own else "the generated package has none"
            stale = "If it is new in the spec, run `geocontract generate`."
            raise GeocontractError(f"{problem}; {wording.closed(cure)} {stale}")
        if not callable(handler):
            raise GeocontractError(f"the handler of `{name}` cannot be called")
    if missing := [name for name in own if name not in handlers]:
        cure = "give `handlers` to `connect`, or define it in the file that --hooks names"
        raise GeocontractError(f"there is no handler for {wording.listing(missing, 'and')}; {cure}")
