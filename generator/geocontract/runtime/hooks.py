"""The application's own functions, which a runner calls on the way to an answer."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from geocontract.contract import wording
from geocontract.contract.surface import Surface
from geocontract.declarations.validator import Call
from geocontract.errors import CallFailed, GeocontractError
from geocontract.runtime.sync_async import Waiting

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


Authorize = Callable[[AccessRequest], Any]
OnCall = Callable[[dict[str, Any]], Any]


@dataclass(frozen=True, kw_only=True)
class Hooks:
    handlers: Mapping[str, Callable[[Any, Any], Any]]
    scope: Callable[[Any], Any] | None
    authorize: Authorize | None
    on_call: OnCall | None

    def check(self, surface: Surface) -> None:
        _check_handlers(self.handlers, surface)
        for name in ("scope", "authorize", "on_call"):
            check_hook(name, getattr(self, name))

    async def permit(self, request: AccessRequest, wait: Waiting) -> None:
        if (
            self.authorize is not None
            and await ask("authorize", self.authorize, request, wait) is not True
        ):
            raise denied()


async def ask(name: str, hook: Callable[[Any], Any], request: Any, wait: Waiting) -> Any:
    try:
        return await wait(hook, request, hook=True)
    except Exception:
        logger.exception("%s raised, so the call is denied", name)
        raise denied() from None


def denied() -> CallFailed:
    return CallFailed("denied", "This call is not permitted. Do not try it again in any form.")


def check_hook(name: str, hook: object) -> None:
    if hook is not None and not callable(hook):
        raise GeocontractError(f"`{name}` must be a function, not a {type(hook).__name__}")


def _check_handlers(handlers: Mapping[str, Any], surface: Surface) -> None:
    if not isinstance(handlers, Mapping):
        raise GeocontractError("`handlers` must map the name of each tool to its function")
    own = [name for name, tool in surface.tools.items() if tool.has_handler]
    for name, handler in handlers.items():
        if name not in own:
            problem = f"`{name}` is not a tool that the application runs"
            if name in surface.tools:
                raise GeocontractError(f"{problem}; it is built in, so remove its handler")
            fix = wording.suggestion(str(name), own) if own else "the generated package has none"
            stale = "If it is new in the spec, run `geocontract generate`."
            raise GeocontractError(f"{problem}; {wording.closed(fix)} {stale}")
        if not callable(handler):
            raise GeocontractError(f"the handler of `{name}` cannot be called")
    if missing := [name for name in own if name not in handlers and not surface.tools[name].http]:
        fix = "give `handlers` to `connect`, or define it in the file that --hooks names"
        raise GeocontractError(f"there is no handler for {wording.listing(missing, 'and')}; {fix}")
