"""Reads a spec from a file, or from git as `REV:path`."""

import os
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
    return resolve.resolve(source, name, checks_examples=False)
