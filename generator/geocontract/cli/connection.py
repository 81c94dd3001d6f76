"""The options with which `call` and `serve` connect, and the loading of the user's hooks."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import click

from geocontract.cli import options
from geocontract.contract import limits, wording
from geocontract.errors import GeocontractError
from geocontract.runtime.hooks import check_hook
from geocontract.runtime.runner import Runner
from geocontract.toolset import Toolset

F = TypeVar("F", bound=Callable[..., Any])

_HOOKS = ("handlers", "authorize", "context", "scope", "on_call", "verify_token")

_OPTIONS = [
    options.tools,
    options.optional_data,
    options.timeout,
    click.option(
        "--hooks",
        metavar="FILE|MODULE",
        help=f"Python that defines any of: {', '.join(_HOOKS)}.",
    ),
    click.option("--log", type=options.FILE, help="Append every call to this file."),
    click.option(
        "--log-values/--no-log-values", default=True, help="Keep argument values in the log."
    ),
    click.option(
        "--results",
        metavar="FILE|URL",
        help="Share results through a SQLite file or a redis:// URL.",
    ),
    click.option(
        "--results-lifetime",
        metavar="SECONDS",
        default=limits.RESULT_LIFETIME_S,
        show_default=True,
        help="How long a result_ref lasts.",
    ),
    options.decode_stringified,
]


def connection_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def connect(tools: Path, hooks: str | None, **settings: Any) -> tuple[Toolset, Runner, Any]:
    """The toolset, its runner, and the user's `context` function or None."""
    toolset, found = load(tools, hooks)
    return toolset, toolset.connect(**found.of_runner, **settings), found.context


@dataclass(frozen=True)
class Hooks:
    of_runner: dict[str, Any]
    """Those that `Toolset.connect` takes."""
    context: Any
    verify_token: Any


def load(tools: Path, hooks: str | None) -> tuple[Toolset, Hooks]:
    toolset, found = options.load_toolset(tools), {}
    if hooks is not None:
        earlier = set(sys.modules)
        found = _load(hooks)
        toolset = _imported(tools, sys.modules.keys() - earlier) or toolset
    of_server = {name: found.pop(name, None) for name in ("context", "verify_token")}
    for name, hook in of_server.items():
        check_hook(name, hook)
    return toolset, Hooks(found, **of_server)


def _load(source: str) -> dict[str, Any]:
    # As when Python runs a script or a module, its neighbours can be imported.
    is_file = source.endswith(".py")
    sys.path[:0] = [str(Path(source).resolve().parent)] * is_file + [str(Path.cwd())]
    try:
        names = vars(_run(source) if is_file else importlib.import_module(source))
    except Exception as error:
        raise GeocontractError(f"cannot load {source}: {type(error).__name__}: {error}") from error
    if "authorise" in names and "authorize" not in names:
        # Passed over in silence, it would permit every call.
        raise GeocontractError(f"{source} defines authorise; the hook is spelt authorize")
    if not (found := {name: names[name] for name in _HOOKS if name in names}):
        raise GeocontractError(f"{source} defines none of {wording.listing(_HOOKS, 'and')}")
    return found


def _run(file: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location("geocontract_hooks", file)
    assert spec and spec.loader
    # Pydantic and pickle look a class's module up by name, long after it has run.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _imported(tools: Path, modules: set[str]) -> Toolset | None:
    """The toolset as the hooks import it. With a second copy, `isinstance` would be false."""
    folder = tools.resolve()
    for name in [*sorted(modules), folder.name]:
        with suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(name)
            if spec and spec.origin and Path(spec.origin).resolve() == folder / "__init__.py":
                toolset: Toolset = importlib.import_module(name).toolset
                return toolset
    return None
