"""Formats generated Python with ruff, whatever the settings around the output."""

import subprocess
import sys
import tempfile
from pathlib import Path

from geocontract.errors import GeocontractError

SETTINGS = "ruff.toml"


def python(files: dict[str, str]) -> dict[str, str]:
    """`files` holds the Python sources by name, and the settings for ruff."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        try:
            for name, text in files.items():
                (folder / name).write_bytes(text.encode())
        except OSError as error:
            raise GeocontractError(f"cannot write to {folder.parent}: {error}") from error
        # The sources are named so that no ignore file above the folder can hide them.
        given = ["--no-cache", "--config", SETTINGS, *files.keys() - {SETTINGS}]
        for command in (["check", "--select=I,F401", "--fix-only"], ["format"]):
            ruff = [sys.executable, "-m", "ruff", *command, *given]
            done = subprocess.run(ruff, cwd=folder, capture_output=True, check=False)
            if done.returncode:
                output = (done.stderr + done.stdout).decode(errors="replace").strip()
                raise GeocontractError(f"ruff could not format the generated Python: {output}")
        return {name: (folder / name).read_bytes().decode() for name in files}
