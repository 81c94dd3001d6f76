"""One spec for the tool schemas, validators and queries that give a model spatial data."""

from geocontract.contract.notes import Note
from geocontract.errors import ArgumentRejected, FieldError, GeocontractError, IncompleteTurn
from geocontract.runtime.runner import AccessRequest, Runner
from geocontract.toolset import Toolset
from geocontract.validation.validator import Call

__all__ = [
    "AccessRequest",
    "ArgumentRejected",
    "Call",
    "FieldError",
    "GeocontractError",
    "IncompleteTurn",
    "Note",
    "Runner",
    "Toolset",
]
