"""Chooses the backend for what `data` names. Each loads its libraries only when it is chosen."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from geocontract.backends.inventory import Inventory
from geocontract.backends.protocol import Backend
from geocontract.contract.layers import Layer
from geocontract.errors import GeocontractError, needs_extra

Data = str | os.PathLike[str]


def open_backend(data: Data, layers: Mapping[str, Layer]) -> Backend:
    """`layers` are those of the whole spec. A query's own may have fewer fields."""
    if path := _path(data):
        from geocontract.backends.files.backend import FileBackend

        return FileBackend(path, layers)
    with needs_extra("postgis"):
        from geocontract.backends.postgis.backend import PostgisBackend
    return PostgisBackend(str(data), layers)


@contextmanager
def open_inventory(data: Data, layers: Mapping[str, Layer]) -> Iterator[Inventory]:
    if path := _path(data):
        from geocontract.backends.files.inventory import Folder

        yield Folder(path, layers)
        return
    with needs_extra("postgis"):
        from geocontract.backends.postgis import inventory
    with inventory.connect(str(data), layers) as database:
        yield database


def files_read(data: Data, layer: Layer) -> list[Path]:
    """Where a layer and its joins are looked for on disk."""
    if not (path := _path(data)):
        return []
    from geocontract.backends.files.formats.registry import candidates

    return [each for source in layer.sources for each in candidates(path, source)]


def _path(data: Data) -> Path | None:
    """The folder or file that `data` names, or None for a database."""
    if isinstance(data, str) and data.startswith(("postgresql://", "postgres://")):
        return None
    if os.path.exists(data):  # noqa: PTH110  Path.exists raises on some odd names.
        return Path(data)
    # A mistyped URL or a connection string may hold a password.
    shown = "the data" if set(str(data)) & set("@=") else f"`{data}`"
    raise GeocontractError(f"{shown} is not a folder, a file or a postgresql:// URL")
