"""Chooses the backend for what `data` names."""

import os
from collections.abc import Mapping

from geocontract.backends.checks import existing, is_database
from geocontract.backends.protocol import Backend
from geocontract.contract.layers import Layer
from geocontract.errors import needs_extra


def open_backend(data: str | os.PathLike[str], layers: Mapping[str, Layer]) -> Backend:
    """`layers` are those of the whole spec. A query's own may have fewer fields."""
    if is_database(data):
        with needs_extra("postgis"):
            from geocontract.backends.postgis.backend import PostgisBackend
        return PostgisBackend(str(data), layers)
    path = existing(data)
    from geocontract.backends.files.backend import FileBackend

    return FileBackend(path, layers)
