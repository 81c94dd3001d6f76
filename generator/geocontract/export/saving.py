"""Writes a file atomically."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from geocontract.errors import GeocontractError


def check_folder(path: Path) -> None:
    if path.is_dir():
        raise GeocontractError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise GeocontractError(f"cannot write {path}: there is no folder {path.parent}")


def replace(path: Path, content: bytes) -> None:
    """A file that is there keeps its permissions, and a link to it stays a link."""
    check_folder(path)
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise GeocontractError(f"cannot write {path}: it is not an ordinary file")
    with _reporting_errors(path), _temporary_copy(target, content) as written:
        if target.exists():
            shutil.copymode(target, written)
        written.replace(target)


def create(path: Path, content: bytes) -> None:
    """Refuses to replace a file, even one that appeared a moment ago."""
    with _reporting_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with _temporary_copy(path, content) as written:
            path.touch(exist_ok=False)
            written.replace(path)


@contextmanager
def _temporary_copy(path: Path, content: bytes) -> Iterator[Path]:
    written = path.with_name(f".geocontract-{uuid.uuid4().hex}")
    try:
        with written.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield written
    finally:
        with suppress(OSError):
            written.unlink()


@contextmanager
def _reporting_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GeocontractError(f"cannot write {path}: {error.strerror}") from error
