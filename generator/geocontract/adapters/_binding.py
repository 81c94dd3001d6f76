"""What the adapters share: a runner, a provider's dialect, and the caller of each run."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from geocontract.contract.scope import Hidden
from geocontract.contract.surface import Tool
from geocontract.errors import GeocontractError
from geocontract.operations.answer_rows import Answer
from geocontract.runtime.hooks import Caller
from geocontract.runtime.runner import Runner
from geocontract.runtime.sync_async import Waiting, on_the_loop
from geocontract.runtime.tool_lists import Function, functions


@dataclass(frozen=True)
class Binding:
    runner: Runner
    context: Any
    """The context of every call, or a function that finds it in the framework's run."""
    provider: str
    approval: bool

    @property
    def varies(self) -> bool:
        """Whether one run may be offered other tools than the next."""
        return callable(self.context) and self.runner._pipeline.hooks.scope is not None

    @property
    def declared(self) -> dict[str, Tool]:
        return self.runner._contents.surface.tools

    @cached_property
    def writers(self) -> set[str]:
        return {name for name, tool in self.declared.items() if tool.effect != "read"}

    def needs_approval(self, name: str) -> bool:
        return self.approval and self.declared[name].effect == "destructive"

    def functions(self) -> dict[str, Function]:
        """All that any run may be offered."""
        if self.varies:
            return self._shared(Hidden())
        return functions(self.runner.definitions(self.provider, self.context))

    async def offered(self, name: str, run: Any, wait: Waiting = on_the_loop) -> Function | None:
        principal = await self.runner._pipeline.identify(self._caller(run), wait)
        shown: dict[str, Function] = await wait(self._shared, principal.view.hidden)
        return shown.get(name)

    def _shared(self, hidden: Hidden) -> dict[str, Function]:
        """With no value that may be one tenant's, so that callers' rows make no difference."""
        view = self.runner._pipeline.view_without(replace(hidden, has_settings=True))
        return functions(view.definitions(self.provider))

    def call(self, name: str, arguments: Any, run: Any) -> Answer:
        return self.runner.call(name, arguments, self._caller(run), provider=self.provider)

    async def acall(self, name: str, arguments: Any, run: Any) -> Answer:
        return await self.runner.acall(name, arguments, self._caller(run), provider=self.provider)

    def _caller(self, run: Any) -> Any:
        return Caller(self.context, run) if callable(self.context) else self.context


def out_of_scope(name: str) -> GeocontractError:
    return GeocontractError(
        f"the definition of {name} shows more than this caller's scope, and the framework cannot "
        "change it during a run; call `tools(runner, context)` for each caller, with no function"
    )
