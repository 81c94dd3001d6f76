"""One spec for the tool schemas, validators and queries that give a model spatial data."""

import importlib
from typing import TYPE_CHECKING

from geocontract.contract.notes import Note
from geocontract.errors import (
    ArgumentRejected,
    CallFailed,
    FieldError,
    GeocontractError,
    IncompleteTurn,
)

if TYPE_CHECKING:
    from geocontract.declarations.validator import Call
    from geocontract.runtime.hooks import AccessRequest
    from geocontract.runtime.runner import Runner
    from geocontract.runtime.scope import Scope
    from geocontract.toolset import Toolset
else:
    # Loaded on first use, since the generator has no need of the runtime.
    _HOMES = {
        "AccessRequest": "runtime.hooks",
        "Call": "declarations.validator",
        "Runner": "runtime.runner",
        "Scope": "runtime.scope",
        "Toolset": "toolset",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


__all__ = [
    "AccessRequest",
    "ArgumentRejected",
    "Call",
    "CallFailed",
    "FieldError",
    "GeocontractError",
    "IncompleteTurn",
    "Note",
    "Runner",
    "Scope",
    "Toolset",
]
