"""Opens what `--data` names."""

from collections.abc import Iterator
from contextlib import contextmanager

from geocontract.backends.checks import existing, is_database
from geocontract.catalog.folder import Folder
from geocontract.catalog.holdings import Source
from geocontract.errors import needs_extra


@contextmanager
def source(data: str) -> Iterator[Source]:
    if is_database(data):
        with needs_extra("postgis"):
            from geocontract.catalog import database
        with database.connect(data) as opened:
            yield opened
    else:
        yield Folder(existing(data))
