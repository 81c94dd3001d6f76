"""The object that a generated package exports."""

import math
import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Generic, cast

from typing_extensions import TypeVar

from geocontract.backends.registry import open_backend
from geocontract.contract import limits
from geocontract.contract.parameters import REFERENCE
from geocontract.contract.surface import Tool
from geocontract.errors import GeocontractError
from geocontract.runtime import definitions, package
from geocontract.runtime.executor import Executor
from geocontract.runtime.log import CallLog
from geocontract.runtime.results import Results
from geocontract.runtime.runner import (
    Authorize,
    OnCall,
    Runner,
    check_handlers,
    check_hook,
)
from geocontract.runtime.stores import open_store
from geocontract.validation.arguments import Arguments
from geocontract.validation.validator import Call, Validator

DATA_VARIABLE = "GEOCONTRACT_DATA"

Runner_co = TypeVar("Runner_co", bound=Runner, default=Runner, covariant=True)
"""A generated package gives type checkers a runner that knows each tool's answer."""


class Toolset(Generic[Runner_co]):
    """The tools of one spec. Get it from the generated package: `from generated import toolset`."""

    def __init__(self, init_file: str, models: Mapping[str, type[Arguments]]) -> None:
        self._folder = Path(init_file).resolve().parent
        self._contents = package.read(self._folder)
        self._validator = Validator(self._contents.surface, models)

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
        return definitions.prompt(self._folder)

    def definitions(self, provider: str) -> list[Any]:
        """A fresh copy of the list that `provider` takes as `tools`."""
        return definitions.read(self._folder, self._contents, provider)

    def validate(
        self,
        tool: str,
        arguments: dict[str, Any] | str | bytes | Arguments,
        *,
        decode_stringified: bool = False,
    ) -> Call:
        """Check one call, given as a dict, JSON text or its model. Raises `ArgumentRejected`."""
        return self._validator.validate(tool, arguments, decode_stringified=decode_stringified)

    def connect(
        self,
        data: str | os.PathLike[str] | None = None,
        *,
        handlers: Mapping[str, Any] | None = None,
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
        check_handlers(self._contents, handlers or {})
        check_hook("authorize", authorize)
        check_hook("on_call", on_call)
        for name, seconds in {"timeout": timeout, "results_lifetime": results_lifetime}.items():
            if not 0 < seconds < math.inf:
                raise GeocontractError(f"{name} must be a positive number of seconds")
        if any(map(_reads_data, surface.tools.values())):
            data = data or os.environ.get(DATA_VARIABLE)
            if not data:
                raise GeocontractError(
                    "the tools read layers; give a folder or a postgresql:// URL as --data, "
                    f"as the `data` of `connect`, or in {DATA_VARIABLE}"
                )
            with ExitStack() as on_failure:
                engine = open_backend(data, surface.layers)
                on_failure.callback(engine.close)
                kept = Results(open_store(results, results_lifetime), surface)
                on_failure.pop_all()
            executor = Executor(surface, engine, kept, timeout)
        path = None if log is None else Path(log)
        runner = Runner(
            contents=self._contents,
            folder=self._folder,
            validator=self._validator,
            executor=executor,
            handlers=handlers or {},
            authorize=authorize,
            log=CallLog(path, self.digest, log_values) if path or on_call else None,
            on_call=on_call,
            decode_stringified=decode_stringified,
        )
        return cast(Runner_co, runner)


def _reads_data(tool: Tool) -> bool:
    """A handler's own refs are checked to exist."""
    inside = (inner for _, inner in tool.arguments.walk())
    return not tool.has_handler or any(p.role == "ref" or REFERENCE in p.geometries for p in inside)
