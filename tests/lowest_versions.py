"""Runs some tests in a new environment that has the lowest declared version of each dependency.

usage: python tests/lowest_versions.py FOLDER [PYTEST ARGUMENTS]

It installs from the package index, so it is no part of `make test`. Use Python 3.11, for which
those versions have wheels.
"""

import re
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).parent.parent
EXTRAS = ("postgis", "mcp", "redis")
TOOLS = ("pytest", "hypothesis", "jsonschema", "geopandas", "xlsxwriter")
# Between them, these use every one of the dependencies.
TESTS = (
    "test_demo.py",
    "formats",
    "backends/test_meaning.py",
    "catalog/test_formats.py",
    "catalog/test_tables.py",
    "faults/test_as_saved.py",
    "generator/test_sql_columns.py",
    "postgis/test_sql_tools.py",
    "runtime/test_machines.py",
    "services/test_requests.py",
)


def lowest():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [each for name in EXTRAS for each in project["optional-dependencies"][name]]
    return [re.sub(r">=([\d.]+).*", r"==\1", each) for each in project["dependencies"] + extras]


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    folder, *arguments = sys.argv[1:]
    venv.create(folder, with_pip=True)
    python = Path(folder, "bin/python")
    install = [python, "-m", "pip", "install", "--quiet", "--no-compile", "--editable", ROOT]
    subprocess.run([*install, *lowest(), *TOOLS], check=True)
    tests = arguments or ["-m", "not slow", *(ROOT / "tests" / each for each in TESTS)]
    sys.exit(subprocess.run([python, "-m", "pytest", *tests], check=False).returncode)
