"""A data file, on disk or inside a zip archive. An archive is read in place."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO

from geocontract.errors import FailureCode

MOST_EXPANDED_BYTES = 4 * 10**9
MOST_EXPANSION = 300
"""Times an archive's own size. Real data reaches about 100, in a padded .dbf."""
_ANY_EXPANSION_BYTES = 10**8


class Unreadable(Exception):
    """A file that gives no rows. `problem` is fit for a model, and so holds no path or value."""

    join: str | None = None
    """The join whose file it is, if it is not the layer's own."""

    def __init__(
        self, problem: str, fix: str, code: FailureCode = "data_mismatch", reason: str = ""
    ) -> None:
        super().__init__(f"{problem}{f' ({reason})' if reason else ''}; {fix}")
        self.problem, self.code = problem, code


def damaged(reason: object = "") -> Unreadable:
    fix = "correct that, or download it again"
    error = Unreadable("cannot be read", fix, "unavailable", str(reason or "it is cut short"))
    error.problem += "; it may be cut short, damaged, or text that is not in UTF-8"
    return error


class Undecodable(Unreadable):
    def __init__(self, encoding: str | None, text: bytes = b"") -> None:
        problem, line = f"holds text that is not in {encoding or 'UTF-8'}", ""
        try:
            text.decode(encoding or "utf-8")
        except UnicodeDecodeError as error:
            line = f"line {len(text[: error.start + 1].splitlines())}"
        super().__init__(problem, "correct that, or set its `encoding`", reason=line)


def is_utf8(text: bytes) -> bool:
    """But for a little damage. Text in another encoding is hardly ever valid by chance."""
    decoded = text.decode(errors="replace")
    beyond_ascii = len(decoded) - len(decoded.encode("ascii", "ignore"))
    return 2 * decoded.count("\N{REPLACEMENT CHARACTER}") <= beyond_ascii


@dataclass(frozen=True)
class File:
    path: Path
    member: str = ""
    """Its name inside the archive at `path`."""

    @property
    def name(self) -> PurePosixPath:
        return PurePosixPath(self.member or self.path.name)

    @property
    def suffix(self) -> str:
        return self.name.suffix.lower()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if not self.member:
            with self.path.open("rb") as stream:
                yield stream
        else:
            with zipfile.ZipFile(self.path) as archive, archive.open(self.member) as stream:
                yield stream

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def size(self) -> int:
        return members(self.path)[self.member] if self.member else self.path.stat().st_size

    def siblings(self, suffix: str) -> list["File"]:
        """Where GDAL looks for another part of a Shapefile."""
        names = [self.name.with_suffix(each) for each in (suffix, suffix.upper())]
        if self.member:
            return [replace(self, member=str(name)) for name in names]
        return [File(self.path.with_name(name.name)) for name in names]

    def part(self, suffix: str) -> "File | None":
        present = members(self.path) if self.member else {}
        found = (f for f in self.siblings(suffix) if f.member in present or f._is_on_disk())
        return next(found, None)

    def _is_on_disk(self) -> bool:
        return not self.member and self.path.exists()


def members(archive: Path | IO[bytes]) -> dict[str, int]:
    """The size of each file in an archive, which is refused if it expands past the limits."""
    with zipfile.ZipFile(archive) as opened:
        listed = [each for each in opened.infolist() if not each.is_dir()]
    expanded = sum(each.file_size for each in listed)
    packed = sum(each.compress_size for each in listed)
    if expanded > min(MOST_EXPANDED_BYTES, max(_ANY_EXPANSION_BYTES, MOST_EXPANSION * packed)):
        limit = f"{MOST_EXPANDED_BYTES // 10**9} GB, or {MOST_EXPANSION} times its size"
        problem = f"is an archive that expands to {expanded / 10**6:,.0f} MB, past the limit"
        raise Unreadable(f"{problem} of {limit}", "if you trust it, unpack it")
    if any(each.flag_bits & 1 for each in listed):
        raise Unreadable("is an archive with a password", "unpack it")
    return {each.filename: each.file_size for each in listed}
