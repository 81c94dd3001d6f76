"""Arguments and options that several commands share."""

import hashlib
import importlib.util
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from geocontract import package
from geocontract.contract import limits
from geocontract.errors import GeocontractError

if TYPE_CHECKING:
    from geocontract.toolset import Toolset

FINDINGS = 1
UNUSABLE = 2

SPEC = Path("spec/tools.yaml")
GENERATED = Path("generated")

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

spec = click.argument("spec", type=FILE, default=SPEC)
tools = click.option(
    "--tools", type=FOLDER, default=GENERATED, show_default=True, help="The generated package."
)
_data = partial(
    click.option,
    "--data",
    envvar="GEOCONTRACT_DATA",
    show_envvar=True,
    metavar="FOLDER|URL",
    help="A folder of files, or a postgresql:// URL.",
)
data = _data(required=True)
optional_data = _data()
timeout = click.option(
    "--timeout",
    metavar="SECONDS",
    default=limits.TIMEOUT_S,
    show_default=True,
    help="The most that one query may take.",
)
templates = click.option(
    "--templates",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder whose templates override or add to the built-in ones.",
)
decode_stringified = click.option(
    "--decode-stringified",
    is_flag=True,
    help="Parse an object or array that a host sent as a string, and leave a note.",
)


def load_toolset(folder: Path) -> "Toolset":
    """Import a generated package by its path, whatever the folder is called."""
    if not (folder / package.CONTENTS).is_file():
        raise GeocontractError(
            f"{folder} is not a generated package. Run `geocontract generate`, or give --tools."
        )
    name = f"generated_{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:8]}"
    found = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    assert found and found.loader
    for loaded in [module for module in sys.modules if module.partition(".")[0] == name]:
        del sys.modules[loaded]
    module = sys.modules[name] = importlib.util.module_from_spec(found)
    try:
        found.loader.exec_module(module)
        toolset: Toolset = module.toolset
    except (OSError, ImportError, SyntaxError, AttributeError, NameError) as error:
        message = f"{folder} is damaged ({error}). Run `geocontract generate` again."
        raise GeocontractError(message) from error
    return toolset
