"""Where the files of a spec are kept: on disk, or in a revision of git as `REV:path`."""

import glob
import os
import posixpath
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Protocol

from geocontract.contract import limits, wording
from geocontract.errors import GeocontractError

# One byte past the limit is enough to refuse a file.
_MOST_READ = limits.SPEC_BYTES + 1


class Storage(Protocol):
    def read(self, name: str) -> bytes:
        """Raises `GeocontractError` if it cannot."""

    def glob(self, folder: str, pattern: str) -> list[str]:
        """The files that match, relative to `folder`, which is the start of a name."""


@dataclass(frozen=True)
class Disk:
    unsaved: Mapping[str, bytes] = field(default_factory=dict)

    def read(self, name: str) -> bytes:
        if name in self.unsaved:
            return self.unsaved[name]
        try:
            with Path(name).open("rb") as file:
                return file.read(_MOST_READ)
        except OSError as error:
            raise GeocontractError(f"cannot read {name}: {error.strerror}") from error

    def glob(self, folder: str, pattern: str) -> list[str]:
        # Unlike pathlib's, this passes over hidden files, such as an editor's.
        found = glob.glob(pattern, root_dir=folder or ".", recursive=True)  # noqa: PTH207
        return [name.replace(os.sep, "/") for name in found if Path(folder, name).is_file()]


class Git:
    def read(self, name: str) -> bytes:
        return _git(name, "cat-file", "blob")

    def glob(self, folder: str, pattern: str) -> list[str]:
        listed = _git(folder, "ls-tree", "-rz", "--name-only", "--full-tree").split(b"\0")[:-1]
        names = map(os.fsdecode, listed)
        return [name for name in names if _matches(name.split("/"), pattern.split("/"))]


def beside(spec: str, file: str) -> str:
    """The name of a file that a spec names."""
    if PurePosixPath(file).root or PureWindowsPath(file).drive:
        raise GeocontractError(f"give {wording.echo(file)} as a path relative to this file")
    return spec[: max(map(spec.rfind, "/\\:")) + 1] + file


def _git(name: str, *command: str) -> bytes:
    revision, _, path = name.partition(":")
    # Git resolves .. only in a path that it takes as relative to the working folder.
    if path and not path.startswith("."):
        name = f"{revision}:{posixpath.normpath(path)}"
    arguments = ["git", *command, "--end-of-options", name]
    try:
        git = subprocess.run(arguments, capture_output=True, check=False)
    except OSError as error:
        raise GeocontractError(f"cannot run git to read {name}: {error.strerror}") from error
    if git.returncode:
        complaint = git.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise GeocontractError(f"{name} is not a file, and git cannot show it: {complaint}")
    return git.stdout


def _matches(path: list[str], pattern: list[str]) -> bool:
    """As `glob` has it."""
    if not (path and pattern):
        return not path and pattern in ([], ["**"])
    is_shown = not path[0].startswith(".") or pattern[0].startswith(".")
    if pattern[0] == "**":
        return _matches(path, pattern[1:]) or (is_shown and _matches(path[1:], pattern))
    return is_shown and fnmatchcase(path[0], pattern[0]) and _matches(path[1:], pattern[1:])
