"""`generate`, killed part-way or aimed at a folder that is not its own."""

import itertools
import json
import py_compile
import shutil
import signal
import subprocess
import sys

import pytest

import datasets
import support
from faults.capped import capped
from faults.scene import wells
from geocontract.emit import folder
from geocontract.errors import GeocontractError

# Dies just before its Nth change to the disk. The files are rendered once, by the test.
WRITER = """
import json, os, signal, sys
from pathlib import Path
from geocontract.emit import folder

files = json.load(sys.stdin)
for step in range(int(sys.argv[2]), int(sys.argv[3])):
    if child := os.fork():
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        sys.stdout.flush()
        continue
    left = [step]
    def count(event, details):
        writes = event == "open" and details[2] & os.O_WRONLY
        if writes or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir"):
            left[0] -= 1
            if left[0] < 0:
                os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(count)
    folder.write(files, Path(sys.argv[1], str(step)))
    os._exit(0)
"""
BATCH = 40


def spec(most, tool):
    bounds = {"limit": {"min": 1, "max": most}}
    return datasets.spec_of({"wells": wells()}, bounds=bounds, tools={tool: {"operation": "find"}})


@pytest.fixture(scope="module")
def old():
    return support.files_of(spec(200, "find"))


@pytest.fixture(scope="module")
def new():
    return support.files_of(spec(300, "look"))


def contents(root):
    return {p.relative_to(root): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def killed_at_every_step(start, files, root):
    """Copies of `start`, each as a killed run left it."""
    for first in itertools.count(0, BATCH):
        steps = range(first, first + BATCH)
        copies = [shutil.copytree(start, root / str(step)) for step in steps]
        command = [sys.executable, "-c", WRITER, root, str(steps.start), str(steps.stop)]
        ran = subprocess.run(
            command, input=json.dumps(files), text=True, capture_output=True, check=True
        )
        for copy, status in zip(copies, map(int, ran.stdout.split()), strict=True):
            if status == 0:
                return
            assert status == -signal.SIGKILL
            yield copy


@pytest.mark.slow
@pytest.mark.parametrize("is_first_run", [True, False])
def test_killed_at_every_step(tmp_path, old, new, is_first_run):
    (start := tmp_path / "start").mkdir()
    (start / "notes.txt").write_text("mine")
    folder.write(new, wanted := shutil.copytree(start, tmp_path / "wanted"))
    if not is_first_run:
        folder.write(old, start)
        py_compile.compile(start / "models.py")
    refusals = 0
    for copy in killed_at_every_step(start, new, tmp_path):
        if folder.diff(old, copy) and folder.diff(new, copy):
            with pytest.raises(GeocontractError, match="Run `geocontract generate`"):
                support.load(copy)
            refusals += 1
        folder.write(new, copy)
        assert contents(copy) == contents(wanted)
    assert refusals > 5


@pytest.mark.slow
def test_no_room_to_write_leaves_the_old_package(tmp_path, old, new):
    folder.write(old, out := tmp_path / "out")
    (tmp_path / "spec.yaml").write_text(spec(300, "look"))
    before = contents(out)
    room = max(len(text) for text in new.values()) - 1
    ran = capped("generate", tmp_path / "spec.yaml", "--out", out, file_bytes=room)
    assert (ran.returncode, b"cannot write to" in ran.stderr) == (2, True), ran.stderr
    assert contents(out) == before


@pytest.mark.parametrize(
    ("theirs", "text"),
    [
        ("__init__.py", "import this"),
        ("models.py", "class Customer: ..."),
        ("schemas/find.json", "{}"),
        ("schemas", "a file, where a folder is needed"),
        ("models.py/readme", "a folder, where a file is needed"),
        ("manifest.json", '{"name": "a web app", "files": ["notes.txt"]}'),
        ("manifest.json", '{"generator": "geocontract", "files": ["../spec.yaml"]}'),
        ("manifest.json", "<<<<<<< HEAD"),
    ],
)
def test_a_folder_with_someone_elses_file_in_the_way(tmp_path, theirs, text):
    (tmp_path / "spec.yaml").write_text(spec(200, "find"))
    (path := tmp_path / "app" / theirs).parent.mkdir(parents=True)
    path.write_text(text)
    (tmp_path / "app/notes.txt").write_text("mine")
    before = contents(tmp_path)
    ran = support.cli("generate", tmp_path / "spec.yaml", "--out", tmp_path / "app")
    assert (ran.exit_code, theirs.removesuffix("/readme") in ran.stderr) == (2, True), ran.stderr
    assert contents(tmp_path) == before


def test_other_files_are_left_where_they_are(tmp_path, old, new):
    (tmp_path / "schemas").mkdir()
    for name in ("app.py", "schemas/customer.json"):
        (tmp_path / name).write_text("mine")
    theirs = contents(tmp_path)
    folder.write(old, tmp_path)
    folder.write(new, tmp_path)
    assert contents(tmp_path).items() >= theirs.items()
    assert not (tmp_path / "schemas/find.json").exists()
