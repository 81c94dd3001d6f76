"""The object that a generated package exports."""

import logging
import math
import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, Generic, cast

from pydantic import BaseModel
from typing_extensions import TypeVar

from geocontract import package
from geocontract.backends.registry import open_backend
from geocontract.contract import limits
from geocontract.contract.parameters import REFERENCE
from geocontract.contract.scope import Hidden
from geocontract.contract.surface import Tool
from geocontract.declarations.validator import Call, Validator
from geocontract.errors import GeocontractError
from geocontract.runtime.executor import Executor
from geocontract.runtime.hooks import Authorize, Hooks, OnCall, denied
from geocontract.runtime.log import CallLog
from geocontract.runtime.pipeline import Pipeline, clients
from geocontract.runtime.results import Results
from geocontract.runtime.runner import Runner
from geocontract.runtime.stores import open_store
from geocontract.runtime.views import View

DATA_VARIABLE = "GEOCONTRACT_DATA"
_KEPT_VIEWS = 256
_UNNAMED = (
    "A scope has `rows`, but does not name the layer %s there or in `layers`. It is out of scope, "
    "with any table that it locates. To share it whole, give it `{}` in `rows`."
)

logger = logging.getLogger("geocontract")

Runner_co = TypeVar("Runner_co", bound=Runner, default=Runner, covariant=True)
"""A generated package gives type checkers a runner that knows each tool's answer."""


class Toolset(Generic[Runner_co]):
    """The tools of one spec. Get it from the generated package: `from generated import toolset`."""

    def __init__(self, init_file: str, models: Mapping[str, type[BaseModel]]) -> None:
        self._folder = Path(init_file).resolve().parent
        self._contents = package.read(self._folder)
        self._view = View(self._contents, Validator(self._contents.surface, models), self._read)

    @property
    def name(self) -> str:
        return self._contents.surface.name

    @property
    def version(self) -> str:
        return self._contents.surface.version

    @property
    def digest(self) -> str:
        return self._contents.digest

    @property
    def prompt(self) -> str:
        """The catalogue of layers and fields, for a system prompt."""
        return self._view.prompt()

    def definitions(self, provider: str, *, cache: bool = False) -> list[Any]:
        """A fresh copy of the list that `provider` takes as `tools`.

        With `cache`, it carries the marker with which Anthropic or Bedrock caches it.
        """
        return self._view.definitions(provider, cache=cache)

    def validate(
        self,
        tool: str,
        arguments: dict[str, Any] | str | bytes | BaseModel,
        *,
        decode_stringified: bool = False,
    ) -> Call:
        """Check one call, given as a dict, JSON text or its model. Raises `ArgumentRejected`."""
        return self._view.validator.validate(tool, arguments, decode_stringified=decode_stringified)

    def connect(
        self,
        data: str | os.PathLike[str] | None = None,
        *,
        handlers: Mapping[str, Any] | None = None,
        scope: Callable[[Any], Any] | None = None,
        authorize: Authorize | None = None,
        on_call: OnCall | None = None,
        log: str | os.PathLike[str] | None = None,
        log_values: bool = True,
        results: str | os.PathLike[str] | None = None,
        results_lifetime: float = limits.RESULT_LIFETIME_S,
        timeout: float = limits.TIMEOUT_S,
        decode_stringified: bool = False,
    ) -> Runner_co:
        """A runner over `data`, a folder of files or a `postgresql://` URL. Times are in seconds.

        `results` is a SQLite file or a `redis://` URL; by default results stay in memory.
        """
        surface, executor = self._contents.surface, None
        hooks = Hooks(handlers=handlers or {}, scope=scope, authorize=authorize, on_call=on_call)
        hooks.check(surface)
        for name, seconds in {"timeout": timeout, "results_lifetime": results_lifetime}.items():
            if not 0 < seconds < math.inf:
                raise GeocontractError(f"{name} must be a positive number of seconds")
        if any(map(_reads_data, surface.tools.values())):
            data = data or os.environ.get(DATA_VARIABLE)
            if not surface.layers and not any(tool.sql for tool in surface.tools.values()):
                data = os.curdir  # Refs can name only places and regions, so nothing is read.
            if not data:
                raise GeocontractError(
                    "the tools read layers; give a folder or a postgresql:// URL as --data, "
                    f"as the `data` of `connect`, or in {DATA_VARIABLE}"
                )
            with ExitStack() as on_failure:
                backend = open_backend(data, surface.layers)
                on_failure.callback(backend.close)
                kept = Results(open_store(results, results_lifetime), surface)
                on_failure.pop_all()
            executor = Executor(surface, backend, kept, timeout)
        path, warn_once = None if log is None else Path(log), cache(logger.warning)
        pipeline = Pipeline(
            view=self._view,
            view_without=lru_cache(_KEPT_VIEWS)(partial(_without, self._view, warn_once)),
            executor=executor,
            hooks=replace(hooks, handlers=dict(hooks.handlers)),
            log=CallLog(path, self.digest, log_values) if path or on_call else None,
            decode_stringified=decode_stringified,
            services=clients(surface, hooks, timeout),
        )
        return cast(Runner_co, Runner(pipeline))

    def _read(self, path: str) -> str:
        return (self._folder / path).read_text(encoding="utf-8")


def _without(whole: View, warn: Callable[[str, str], None], hidden: Hidden) -> View:
    # These are slow to load. Only a scope needs the first, and a call never needs the second.
    from geocontract.spec.scoped import without

    @cache
    def render(path: str) -> str:
        from geocontract.emit.scoped import text

        return text(contents, path)

    for layer in sorted(hidden.unnamed):
        warn(_UNNAMED, layer)
    try:
        surface = without(hidden, whole.surface)
    except GeocontractError as error:
        raise denied() from error
    if surface == whole.surface:
        return replace(whole, hidden=hidden)
    contents = replace(whole.contents, surface=surface)
    validator = whole.validator.narrowed(surface)
    return View(contents, validator, render, hidden)


def _reads_data(tool: Tool) -> bool:
    """A handler's own refs are checked to exist, and its places are stored."""
    if tool.returns_places:
        return True
    inside = (inner for _, inner in tool.arguments.walk())
    return not tool.has_handler or any(p.role == "ref" or REFERENCE in p.geometries for p in inside)
