"""Opens what `--data` names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from geocontract.catalog.folder import Folder
from geocontract.catalog.holdings import Source
from geocontract.errors import GeocontractError, needs_extra
from geocontract.sources.stored import is_database


@contextmanager
def source(data: str) -> Iterator[Source]:
    if is_database(data):
        with needs_extra("postgis"):
            from geocontract.catalog import database
        with database.connect(data) as opened:
            yield opened
    elif data and os.path.exists(data):  # noqa: PTH110  Path.exists raises on some odd names.
        yield Folder(Path(data))
    else:
        # A mistyped URL or a connection string may hold a password.
        shown = "the data" if set(data) & set("@=") else f"`{data}`"
        raise GeocontractError(f"{shown} is not a folder, a file or a postgresql:// URL")
