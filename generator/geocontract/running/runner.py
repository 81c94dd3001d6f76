"""The path of a call: validate, plan, authorize, run, log."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import pydantic_core

from geocontract import answers, wording
from geocontract.answers import Answer
from geocontract.errors import ArgumentRejected, CallFailed, GeocontractError
from geocontract.package import Contents, Provider
from geocontract.running.executor import Executor
from geocontract.running.log import CallLog
from geocontract.running.messages import EXCHANGES, Message, NotAResponse, ToolCall
from geocontract.running.planner import Plan
from geocontract.running.waiting import Waiting, finish, in_this_thread, on_the_loop
from geocontract.validation import gate
from geocontract.validation.spelling import Spelling
from geocontract.validation.validator import Call, Validator

logger = logging.getLogger("geocontract")


@dataclass(frozen=True)
class AccessRequest:
    """What `authorize` is asked about."""

    call: Call
    context: Any
    layers: frozenset[str]
    """Every layer that the call reads, through refs and earlier results too."""


Handler = Callable[[Any, Any], Any]
Authorize = Callable[[AccessRequest], Any]


class Runner:
    """Answers calls. Get one from `toolset.connect`. It is safe to share between threads."""

    def __init__(
        self,
        *,
        contents: Contents,
        validator: Validator,
        executor: Executor | None,
        handlers: Mapping[str, Handler],
        authorize: Authorize | None,
        log: CallLog | None,
        decode_stringified: bool,
    ) -> None:
        self._contents = contents
        self._surface = contents.surface
        self._validator = validator
        self._executor = executor
        self._handlers = dict(handlers)
        self._authorize = authorize
        self._log = log
        self._decode_stringified = decode_stringified

    def call(self, tool: str, arguments: Any, context: Any = None) -> Answer:
        """Answer one call, given as a dict or JSON text. A wrong one is answered, not raised."""
        return finish(self._call(tool, arguments, context, in_this_thread))

    async def acall(self, tool: str, arguments: Any, context: Any = None) -> Answer:
        return await self._call(tool, arguments, context, on_the_loop)

    def respond(self, provider: str, response: Any, context: Any = None) -> list[Any]:
        """Answer every tool call in a response, in order. Returns the result messages alone."""
        return finish(self._respond(provider, response, context, in_this_thread))

    async def arespond(self, provider: str, response: Any, context: Any = None) -> list[Any]:
        return await self._respond(provider, response, context, on_the_loop)

    def close(self) -> None:
        if self._executor:
            self._executor.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _respond(
        self, name: str, response: Any, context: Any, wait: Waiting
    ) -> list[Message]:
        provider: Provider = self._contents.provider(name)
        if provider.messages is None:
            raise GeocontractError(f"the dialect of `{name}` does not say which `messages` it uses")
        exchange = EXCHANGES[provider.messages]
        try:
            calls = exchange.calls(response)
        except NotAResponse:
            kind = type(response).__name__
            raise GeocontractError(f"this {kind} is not a whole response from {name}") from None
        answered = []
        for call in calls:
            arguments = await wait(self._canonical, call, provider.spelling)
            answered.append((call, await self._call(call.name, arguments, context, wait)))
        return exchange.messages(answered)

    def _canonical(self, call: ToolCall, spelling: Spelling) -> Any:
        """Undo the provider's own spelling. Whatever is wrong is left for the validator to name."""
        tool = self._surface.tools.get(call.name) if isinstance(call.name, str) else None
        if tool is None or spelling == Spelling():
            return call.arguments
        try:
            sent = gate.admit(call.arguments)[0]
        except ArgumentRejected:
            return call.arguments
        return spelling.decode(tool.arguments, sent) if isinstance(sent, dict) else call.arguments

    async def _call(self, tool: Any, sent: Any, context: Any, wait: Waiting) -> Answer:
        started, version = time.perf_counter(), self._surface.version
        try:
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
            if self._log:
                cancelled = answers.failed(tool, version, CallFailed("timeout", "Cancelled."))
                self._log.record(cancelled, sent, time.perf_counter() - started)
            raise
        if self._log:
            await wait(self._log.record, answer, sent, time.perf_counter() - started)
        return answer

    async def _answer(self, name: Any, sent: Any, context: Any, wait: Waiting) -> Answer:
        call, answer, plan = await wait(self._prepare, name, sent)
        if self._authorize is not None:
            request = AccessRequest(call, context, plan.layers if plan else frozenset())
            await _permit(self._authorize, request, wait)
        if plan and self._executor:
            tool = self._surface.tools[name]
            body, notes = await wait(self._executor.answer, tool, plan, answer)
            return answers.completed(answer, body, notes)
        try:
            returned = await wait(self._handlers[name], call.arguments, context)
            result = await wait(_as_json, returned)
        except Exception:
            logger.exception("The handler of %s raised", name)
            raise _internal() from None
        return answers.completed(answer, {"result": result}, [])

    def _prepare(self, name: Any, sent: Any) -> tuple[Call, Answer, Plan | None]:
        call = self._validator.validate(name, sent, decode_stringified=self._decode_stringified)
        tool, values = self._surface.tools[name], answers.values(call)
        plan = self._executor.plan(tool, values) if self._executor and tool.operation else None
        return call, answers.ok(call, values), plan


async def _permit(authorize: Authorize, request: AccessRequest, wait: Waiting) -> None:
    try:
        permitted = await wait(authorize, request)
    except Exception:
        logger.exception("authorize raised, so %s is denied", request.call.tool)
        permitted = False
    if permitted is not True:
        raise CallFailed("denied", "This call is not permitted. Do not try it again in any form.")


def _as_json(returned: Any) -> Any:
    return pydantic_core.from_json(pydantic_core.to_json(returned, inf_nan_mode="null"))


def _internal() -> CallFailed:
    return CallFailed("internal", "The tool failed. The cause is in the server's log.")


def check_handlers(contents: Contents, handlers: Mapping[str, Handler]) -> None:
    own = [name for name, tool in contents.surface.tools.items() if tool.operation is None]
    for name, handler in handlers.items():
        if name not in own:
            cure = wording.cure(str(name), own)
            raise GeocontractError(f"`{name}` is not a tool that the application runs; {cure}")
        if not callable(handler):
            raise GeocontractError(f"the handler of `{name}` cannot be called")
    if missing := [name for name in own if name not in handlers]:
        raise GeocontractError(f"there is no handler for {wording.listing(missing, 'and')}")
