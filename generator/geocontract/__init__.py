"""One spec for the tool schemas, validators and queries that give a model spatial data."""

from geocontract.contract.notes import Note
from geocontract.declarations.validator import Call
from geocontract.errors import (
    ArgumentRejected,
    CallFailed,
    FieldError,
    GeocontractError,
    IncompleteTurn,
)
from geocontract.runtime.hooks import AccessRequest
from geocontract.runtime.runner import Runner
from geocontract.runtime.scope import Scope
from geocontract.toolset import Toolset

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
