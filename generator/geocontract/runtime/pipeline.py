"""The path of a call: identify the caller, validate, plan, authorize, run, log."""

import json
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from geocontract.contract.scope import Hidden
from geocontract.contract.surface import Surface
from geocontract.declarations.validator import Call
from geocontract.errors import ArgumentRejected, CallFailed, GeocontractError
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Plan
from geocontract.runtime import answers, handlers, hooks, scope, service_requests, telemetry
from geocontract.runtime.executor import Executor
from geocontract.runtime.hooks import AccessRequest, Caller, Hooks
from geocontract.runtime.log import CallLog
from geocontract.runtime.returned import Reader
from geocontract.runtime.sync_async import Waiting, in_this_thread
from geocontract.runtime.turns import ToolCall
from geocontract.runtime.views import View
from geocontract.validation import json_input
from geocontract.validation.arguments import to_json
from geocontract.validation.provider_encoding import Spelling

if TYPE_CHECKING:
    from geocontract.runtime.services import Client

logger = logging.getLogger("geocontract")


@dataclass(frozen=True)
class Principal:
    """A caller, with the surface and the data that are in its scope."""

    context: Any
    view: View
    executor: Executor | None
    owner: str | None = None


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    view: View
    view_without: Callable[[Hidden], View]
    executor: Executor | None
    hooks: Hooks
    log: CallLog | None
    decode_stringified: bool
    services: Mapping[str, "Client"] = field(default_factory=dict)

    async def identify(self, context: Any, wait: Waiting) -> Principal:
        """Raises `CallFailed` if the caller is denied."""
        if isinstance(context, Caller):
            context = await hooks.ask("context", context.identify, context.request, wait)
        if self.hooks.scope is None:
            return Principal(context, self.view, self.executor)
        given = await hooks.ask("scope", self.hooks.scope, context, wait)
        try:
            grant = scope.grant(given, self.view.surface)
        except (TypeError, LookupError, AttributeError) as error:
            raise hooks.denied() from error
        view = await wait(self.view_without, grant.hidden) if grant.hidden else self.view
        executor = self.executor and self.executor.under(grant, view.surface)
        return Principal(context, view, executor, grant.owner)

    async def call(
        self,
        call: ToolCall,
        context: Any,
        wait: Waiting,
        provider: str | None,
        refusal: GeocontractError | None = None,
        answer_with: Callable[[Any, Any, Principal, Waiting], Awaitable[Answer]] | None = None,
    ) -> Answer:
        tool, sent, owner = call.name, call.arguments, None
        if isinstance(sent, BaseModel):
            sent = to_json(sent, defaults=False)
        if isinstance(sent, str) and not sent.strip():
            sent = {}  # As OpenAI-compatible servers write a call with no arguments.
        spelling = None if provider is None else self.view.contents.provider(provider).spelling
        started, version = time.perf_counter(), self.view.surface.version
        with telemetry.call(self._known(tool), call.id, sent) as trace:
            try:
                principal = await self.identify(context, wait)
                owner = principal.owner
                if spelling:
                    sent = await wait(_canonical, principal.view, tool, sent, spelling)
                if refusal:
                    raise refusal
                answer = await (answer_with or self._answer)(tool, sent, principal, wait)
            except ArgumentRejected as rejected:
                answer = answers.rejected(tool, version, rejected)
            except CallFailed as failure:
                if failure.__cause__:
                    logger.warning("%s failed: %s (%s)", tool, failure, failure.__cause__)
                answer = answers.failed(tool, version, failure)
            except Exception:
                logger.exception("%s failed", tool)
                answer = answers.failed(tool, version, handlers.internal())
            except BaseException:
                # Cancelled, perhaps after a handler has acted, so the log must still show it.
                cancelled = answers.failed(tool, version, CallFailed("timeout", "Cancelled."))
                await self._record(cancelled, sent, owner, started, in_this_thread)
                raise
            trace(answer)
            await self._record(answer, sent, owner, started, wait)
        return answer

    def _prepare(
        self, name: Any, sent: Any, principal: Principal
    ) -> tuple[Call, Answer, Plan | None]:
        view, executor = principal.view, principal.executor
        call = view.validator.validate(name, sent, decode_stringified=self.decode_stringified)
        values = answers.values(call)
        plan = executor.plan(view.surface.tools[name], values) if executor else None
        return call, answers.ok(call, values), plan

    def planned(self, name: str, sent: Any, principal: Principal) -> Plan:
        plan = self._prepare(name, sent, principal)[2]
        if plan is None or principal.view.surface.tools[name].has_handler:
            raise GeocontractError(f"{name} is run by the application, so it has no query")
        if plan.query is None:
            raise GeocontractError(f"this call of {name} reads no data, so it has no query")
        return plan

    def explain(self, name: str, sent: Any, principal: Principal, analyze: bool) -> str:
        """A call's query and its plan, or its request to a service, which is not sent."""
        call, answer, plan = self._prepare(name, sent, principal)
        tool, executor = principal.view.surface.tools[name], principal.executor
        if tool.http:
            if plan and executor:
                executor.answer(tool, plan, answer)  # Rejects a ref that names nothing.
            return str(service_requests.of(tool, answers.values(call), executor))
        query = (plan := self.planned(name, sent, principal)).query
        assert executor
        return "\n".join(executor.run(plan, lambda it: it.explain(query, analyze=analyze)))

    async def _answer(self, name: Any, sent: Any, principal: Principal, wait: Waiting) -> Answer:
        answer: Answer
        with telemetry.step("validate", self._known(name)):
            call, answer, plan = await wait(self._prepare, name, sent, principal)
        if self.hooks.authorize is not None:
            layers = plan.layers if plan else frozenset()
            await self.hooks.permit(AccessRequest(call, principal.context, layers), wait)
        surface, executor = principal.view.surface, principal.executor
        tool = surface.tools[name]
        if plan and executor:
            with telemetry.step("query", name):
                body, notes = await wait(executor.answer, tool, plan, answer)
            answer = answers.completed(answer, body, notes)
        if not tool.has_handler:
            return answer
        handler, results = self.hooks.handlers.get(name), executor.results if executor else None
        reader = Reader(tool, surface.units, results, is_reply=handler is None)
        if handler is None:
            assert tool.http
            client = self.services[tool.http.service.name]
            request = await wait(service_requests.of, tool, answers.values(call), executor)
            with telemetry.step("query", name):
                reply = await wait(client.send, tool, request)
            result = await wait(client.result, reader, *reply)
        else:
            try:
                returned = await wait(handler, call.arguments, principal.context, hook=True)
            except Exception as raised:  # noqa: BLE001  `failure` logs it.
                raise handlers.failure(tool, raised) from None
            result = await wait(handlers.result, reader, returned)
        return answers.completed(answer, {"result": result}, reader.notes)

    def _known(self, tool: Any) -> str:
        """A name that a model made up must not become a label of a metric."""
        return tool if isinstance(tool, str) and tool in self.view.surface.tools else "_OTHER"

    async def _record(
        self, answer: Answer, sent: Any, owner: str | None, started: float, wait: Waiting
    ) -> None:
        if not self.log:
            return
        try:
            line = await wait(self.log.record, answer, sent, time.perf_counter() - started, owner)
            if self.hooks.on_call:
                await wait(self.hooks.on_call, json.loads(line), hook=True)
        except Exception:
            # The call has had its effect, so its answer must not be lost.
            logger.warning("A call of %s went unrecorded", answer["tool"], exc_info=True)


def clients(surface: Surface, hooks: Hooks, timeout_s: float) -> dict[str, "Client"]:
    """Of the services that will be called. A handler takes the place of its tool's request."""
    calling = (tool.http for tool in surface.tools.values() if tool.name not in hooks.handlers)
    if not (services := {http.service.name: http.service for http in calling if http}):
        return {}
    from geocontract.runtime.services import Client  # Loads httpx.

    return {name: Client(service, timeout_s) for name, service in services.items()}


def _canonical(view: View, name: Any, arguments: Any, spelling: Spelling) -> Any:
    """Undo the provider's own spelling. Whatever is wrong is left for the validator to name."""
    tool = view.surface.tools.get(name) if isinstance(name, str) else None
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
