"""The object through which an application answers calls."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from geocontract.backends.deadline import Deadline
from geocontract.errors import CallFailed, GeocontractError
from geocontract.operations.answer_rows import Answer
from geocontract.runtime import provider_messages
from geocontract.runtime.pipeline import Pipeline, Principal
from geocontract.runtime.sync_async import Waiting, finish, in_this_thread, on_the_loop
from geocontract.runtime.turns import ToolCall, Turn

if TYPE_CHECKING:
    from geocontract.runtime.maps import Viewer

GEOJSON_LIMIT = 5000


class Runner:
    """Answers calls. Get one from `toolset.connect`. It is safe to share between threads."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._contents = pipeline.view.contents
        self._executor = pipeline.executor

    def definitions(self, provider: str, context: Any = None, *, cache: bool = False) -> list[Any]:
        """A fresh copy of the list that `provider` takes as `tools`, in this caller's scope."""
        return self._principal(context).view.definitions(provider, cache=cache)

    def prompt(self, context: Any = None) -> str:
        """The catalogue of the layers and fields in this caller's scope, for a system prompt."""
        return self._principal(context).view.prompt()

    def geojson(
        self,
        ref: str,
        context: Any = None,
        *,
        simplify_m: float | None = None,
        limit: int = GEOJSON_LIMIT,
    ) -> dict[str, Any]:
        """Any ref as a FeatureCollection in lon/lat. Raises `ArgumentRejected` or `CallFailed`."""
        sent = {"ref": ref, "limit": limit, "simplify_m": simplify_m or 0}
        return finish(self._viewer(context).geojson(sent))

    def map(self, refs: Sequence[str], context: Any = None, *, title: str | None = None) -> str:
        """One to five refs as an HTML page, which a notebook shows. It raises as `geojson` does."""
        from geocontract.export import pages

        sent: dict[str, Any] = {"refs": [refs] if isinstance(refs, str) else list(refs)}
        sent |= {} if title is None else {"title": title}
        return pages.of_map(*finish(self._viewer(context).scene_of_refs(sent)))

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
            self._pipeline.call(ToolCall(None, tool, arguments), context, in_this_thread, provider)
        )

    async def acall(
        self, tool: str, arguments: Any, context: Any = None, *, provider: str | None = None
    ) -> Answer:
        """Like `call`, with everything that may block kept off the event loop."""
        return await self._pipeline.call(
            ToolCall(None, tool, arguments), context, on_the_loop, provider
        )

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
        if self._pipeline.log:
            self._pipeline.log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await on_the_loop(self.close)

    def _principal(self, context: Any) -> Principal:
        return finish(self._pipeline.identify(context, in_this_thread))

    def _viewer(self, context: Any) -> "Viewer":
        from geocontract.runtime.maps import Viewer  # Loads shapely.

        return Viewer(self._principal(context), self._pipeline.hooks, in_this_thread)

    def _turn(self, provider: str, response: Any) -> Turn:
        shape = self._contents.provider(provider).messages
        return provider_messages.read(provider, shape, response, self._contents.surface.name)

    async def _respond(
        self, provider: str, response: Any, context: Any, wait: Waiting
    ) -> list[Any]:
        turn = self._turn(provider, response)
        # One at a time, since a call may depend on what an earlier one wrote.
        answered = [
            await self._pipeline.call(call, context, wait, provider, turn.refusal())
            for call in turn.ours
        ]
        return provider_messages.write(self._contents.provider(provider).messages, turn, answered)
