"""What tests of every area share."""

import fcntl
import hashlib
import json
import os
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from geocontract import ArgumentRejected
from geocontract.cli import main
from geocontract.cli.options import load_toolset as load
from geocontract.emit import folder
from geocontract.emit.generate import generate as render
from geocontract.emit.templates import Templates
from geocontract.spec.resolve import read, resolve

__all__ = ["load"]

TESTS = Path(__file__).parent
ROOT = TESTS.parent
HEAD = 'format: 1\nname: test\nversion: "1.0.0"\n'
RUN_FOLDER = "GEOCONTRACT_TEST_RUN"
"""The variable that names a folder which all the workers of one run share."""
_TEMPLATES = Templates()


def spec_path(name):
    others = {"demo": ROOT / "spec/tools.yaml", "census": TESTS / "validation/census.yaml"}
    return others.get(name, TESTS / f"specs/{name}.yaml")


def spec_text(name):
    return spec_path(name).read_text(encoding="utf-8")


def surface_of(path):
    resolved = read(path)
    resolved.findings.raise_if_any()
    return resolved.surface


def in_format_2(spec):
    """The whole upgrade of a spec."""
    return re.sub(r"(?m)^format: 1$", "format: 2", spec)


def cases(name):
    """Recorded calls, which lie beside the real data. There are none without it."""
    if not os.environ.get("GEOCONTRACT_TEST_DATA"):
        return []
    text = public_data(f"../cases/{name}").read_text(encoding="utf-8")
    return (
        json.loads(text)["cases"]
        if name.endswith(".json")
        else [*map(json.loads, text.splitlines())]
    )


def files_of(spec):
    """Every generated file of a spec, given as text or bytes. It is generated once in a run."""
    source = spec.encode() if isinstance(spec, str) else spec
    path = Path(os.environ[RUN_FOLDER], f"{hashlib.sha256(source).hexdigest()}.json")
    with path.open("a+") as kept:
        fcntl.flock(kept, fcntl.LOCK_EX)
        if not path.stat().st_size:
            json.dump(render(resolve(source, "spec.yaml"), _TEMPLATES), kept)
        kept.seek(0)
        return json.load(kept)


def generate(spec, out):
    folder.write(files_of(spec), out)
    return out


def cli(*arguments, stdin=None):
    """Run a command in this process. An exception that would be a traceback fails the test."""
    return CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)


def faults(toolset, tool, arguments, **options):
    """The code of each rejected field; empty for a valid call."""
    try:
        toolset.validate(tool, arguments, **options)
    except ArgumentRejected as rejected:
        return {error["field"]: error["code"] for error in rejected.errors}
    return {}


def public_data(name):
    """A folder of real data, which is not part of this repository."""
    root = os.environ.get("GEOCONTRACT_TEST_DATA")
    if not root:
        pytest.skip("GEOCONTRACT_TEST_DATA is not set, so there is no real data to ask")
    return Path(root) / name
