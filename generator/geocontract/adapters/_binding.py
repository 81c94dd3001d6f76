"""What the adapters share: a runner, a provider's dialect, and the caller of each run."""

from dataclasses import dataclass
from typing import Any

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

    @property
    def varies(self) -> bool:
        """Whether one run may be offered other tools than the next."""
        return callable(self.context) and self.runner._pipeline.hooks.scope is not None

    def functions(self) -> list[Function]:
        """All that any run may be offered."""
        runner = self.runner
        if self.varies:
            tools = runner._pipeline.view.definitions(self.provider)
        else:
            tools = runner.definitions(self.provider, self.context)
        return [*functions(tools).values()]

    async def offered(self, name: str, run: Any, wait: Waiting = on_the_loop) -> Function | None:
        principal = await self.runner._pipeline.identify(self._caller(run), wait)
        return functions(principal.view.definitions(self.provider)).get(name)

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
