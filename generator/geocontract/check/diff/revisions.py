"""Reads a spec from a file, or from git as `REV:path`."""

import os
import posixpath
import subprocess
from pathlib import Path

from geocontract.contract import limits
from geocontract.errors import GeocontractError
from geocontract.spec import resolve
from geocontract.spec.resolve import Resolved


def read(name: str) -> Resolved:
    # Path.exists raises on a name that is too long for a file.
    if ":" not in name or Path(name).drive or os.path.lexists(name):
        return resolve.read(Path(name), checks_examples=False)
    return resolve.resolve(_from_git(name), name, checks_examples=False, read_file=_from_git)


def _from_git(name: str) -> bytes:
    revision, _, path = name.partition(":")
    # Git resolves .. only in a path that it takes as relative to the working folder.
    name = name if path.startswith(".") else f"{revision}:{posixpath.normpath(path)}"
    command = ["git", "cat-file", "blob", "--end-of-options", name]
    try:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as git:
            assert git.stdout and git.stderr
            source = git.stdout.read(limits.SPEC_BYTES + 1)
            git.stdout.close()
            complaint = git.stderr.read().decode(errors="replace").strip().removeprefix("fatal: ")
    except OSError as error:
        raise GeocontractError(f"cannot run git to read {name}: {error.strerror}") from error
    if git.returncode and not source:
        raise GeocontractError(f"{name} is not a file, and git cannot show it: {complaint}")
    return source
