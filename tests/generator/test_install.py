"""The package as a user gets it: built, installed elsewhere, and run away from this checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

import pytest

import support

pytestmark = pytest.mark.slow

HEAVY = ["jinja2", "datamodel_code_generator", "shapely", "pyogrio", "pyproj", "psycopg", "yaml"]
LOADED = f"print(json.dumps([name for name in {HEAVY} if name in sys.modules]))"
USE = f"""
import json, sys, geocontract
from generated import toolset
assert toolset.validate("find_features", '{{"layer": "schools"}}').arguments.limit == 50
print(geocontract.__file__)
{LOADED}
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_elsewhere(tmp_path, source):
    project, site, work = tmp_path / "project", tmp_path / "site", tmp_path / "work"
    for name in ("generator", "templates"):
        shutil.copytree(support.ROOT / name, project / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(support.ROOT / name, project)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", project)
        (origin,) = (project / "dist").glob("*.whl")
    else:
        git = ["git", "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for command in (["init"], ["add", "."], ["commit", "-m", "test"]):
            run(*git, *command)
        origin = f"git+{project.as_uri()}"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
    run(*pip, "--no-index", "--target", site, origin)
    shutil.rmtree(project)

    # First on the path, so it is used in place of the checkout; the dependencies are shared.
    work.mkdir()
    paths = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    options = {"cwd": work, "env": os.environ | {"PYTHONPATH": paths}}
    run(site / "bin/geocontract", "generate", support.spec_path("cambridge"), **options)
    used, loaded = run(sys.executable, "-S", "-c", USE, **options).splitlines()
    assert Path(used).is_relative_to(site)
    assert json.loads(loaded) == []
    assert (site / "geocontract_templates/providers/mcp.yaml").exists()


ALONE = """
import importlib.util, json, pathlib, pydantic
from generated import answers, constants, models
assert not importlib.util.find_spec("geocontract") and not importlib.util.find_spec("numpy")
for path in pathlib.Path("generated/examples").glob("*.json"):
    call = json.loads(path.read_bytes())
    models.BY_TOOL[call["tool"]].model_validate(call["arguments"])
for line in pathlib.Path("generated/examples/rejected.jsonl").read_text().splitlines():
    call = json.loads(line)
    try:
        models.BY_TOOL[call["tool"]].model_validate_json(json.dumps(call["arguments"]))
    except pydantic.ValidationError:
        print(call["code"])
    else:
        raise SystemExit(f"accepted: {line}")
"""


def test_the_models_need_only_pydantic(packages, tmp_path):
    site, pydantic = tmp_path / "site", f"pydantic=={metadata.version('pydantic')}"
    run(sys.executable, "-m", "pip", "install", "--no-compile", "--target", site, pydantic)
    codes = set()
    for name in ("demo", "census", "wide", "backoffice", "awkward"):
        shutil.copytree(packages(name), tmp_path / name / "generated")
        options = {"cwd": tmp_path / name, "env": {"PYTHONPATH": str(site)}}
        codes |= set(run(sys.executable, "-S", "-c", ALONE, **options).split())
    assert codes >= {"rule", "invalid_geometry", "unknown_ref", "not_in_enum", "wrong_type"}


def test_generate_loads_no_engine_and_no_runtime(tmp_path):
    command = ["generate", str(support.spec_path("demo")), "--out", str(tmp_path / "out")]
    start = "import sys; from geocontract.cli import main"
    script = f"{start}; main({command}, standalone_mode=False); print(*sys.modules)"
    names = run(sys.executable, "-c", script).split()
    parts = {name.split(".")[1] for name in names if name.startswith("geocontract.")}
    assert "emit" in parts and not parts & {"backends", "operations", "runtime", "toolset"}


def test_help_loads_nothing_heavy():
    start = "import json, sys; from geocontract.cli import main"
    script = f"{start}; main(['-h'], standalone_mode=False); {LOADED}"
    assert run(sys.executable, "-c", script).splitlines()[-1] == "[]"
