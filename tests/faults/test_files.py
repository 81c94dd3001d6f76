"""Data files that are missing, cut short, or replaced under a runner."""

import os
import shutil
import subprocess
import sys
import time

import pytest

from datasets import toolset_of, write_file
from faults.scene import COUNT, ask, assert_failed, assert_right, load, names, wells
from geocontract.backends.files import large_files, reader

FORMATS = [".gpkg", ".shp", ".geojson", ".fgb"]
TOOLS = {"spatial_query": {"operation": "query"}}


def release(folder, suffix, word="old"):
    folder.mkdir()
    write_file(folder / f"wells{suffix}", wells(word))
    return folder


@pytest.mark.parametrize("suffix", FORMATS)
def test_missing_before_and_after_first_use(toolset, tmp_path, suffix):
    file = release(tmp_path / "data", suffix) / f"wells{suffix}"
    with toolset.connect(file.parent) as runner:
        for _ in range(2):
            aside = file.rename(tmp_path / "aside")
            assert_failed(ask(runner), "unavailable", "wells is missing")
            aside.rename(file)
            assert_right(ask(runner))


@pytest.mark.parametrize(
    ("part", "code", "saying"),
    [
        (".dbf", "unavailable", ".dbf"),
        (".shx", "unavailable", ".shx"),
    ],
)
def test_a_shapefile_without_one_of_its_parts(toolset, tmp_path, part, code, saying):
    file = release(tmp_path / "data", ".shp") / f"wells{part}"
    with toolset.connect(file.parent) as runner:
        for _ in range(2):
            aside = file.rename(tmp_path / "aside")
            assert_failed(ask(runner), code, saying)
            aside.rename(file)
            assert_right(ask(runner))


def test_a_shapefile_without_its_prj_is_in_the_crs_of_the_spec(toolset, tmp_path):
    (release(tmp_path / "data", ".shp") / "wells.prj").unlink()
    with toolset.connect(tmp_path / "data") as runner:
        assert_right(ask(runner))


def cuts(whole):
    size = len(whole.rstrip(b"\n\x1a"))  # A closing line end or DOS mark holds no data.
    return [0, 1, 9, 50, 100, *range(size // 23, size, size // 23), size - 8, size - 1]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("part", [*FORMATS, ".dbf", ".shx", ".prj"])
def test_cut_short_anywhere(toolset, tmp_path, part):
    file = release(tmp_path / "data", part if part in FORMATS else ".shp") / f"wells{part}"
    whole = file.read_bytes()
    with toolset.connect(file.parent) as runner:
        assert_right(ask(runner))
        for size in cuts(whole):
            file.write_bytes(whole[:size])
            answer = ask(runner)
            assert answer["status"] == "failed", size
            if part != ".prj":
                assert_failed(answer, "unavailable", "cut short")
            assert answer["code"] != "internal", size
        file.write_bytes(whole)
        assert_right(ask(runner))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_cut_short_when_only_a_window_is_read(toolset, data, monkeypatch):
    monkeypatch.setattr(large_files, "LARGE", COUNT)
    whole = (file := data / "wells.gpkg").read_bytes()
    for size in cuts(whole):
        file.write_bytes(whole[:size])
        with toolset.connect(data) as runner:
            assert_failed(ask(runner), "unavailable", "cut short")


def by_renaming(new, live):
    for file in new.iterdir():
        shutil.copyfile(file, new.parent / "incoming").replace(live / file.name)


def by_overwriting(new, live):
    for file in new.iterdir():
        before = (live / file.name).stat()
        shutil.copyfile(file, live / file.name)
        os.utime(live / file.name, ns=(before.st_atime_ns, before.st_mtime_ns))


def by_relinking(new, live):
    (link := new.parent / "incoming").symlink_to(new)
    link.replace(live)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("replace", [by_renaming, by_overwriting, by_relinking])
@pytest.mark.parametrize("suffix", FORMATS)
def test_replaced_while_serving(toolset, tmp_path, suffix, replace):
    versions = {word: release(tmp_path / word, suffix, word) for word in ("one", "two", "six")}
    (live := tmp_path / "live").symlink_to(release(tmp_path / "old", suffix))
    with toolset.connect(live) as runner, load(runner, threads=3) as answers:
        for word, folder in versions.items():
            replace(folder, live)
            assert_right(ask(runner), word)
            answers.wait_for(3)
    for answer in answers:
        if answer["status"] == "ok":
            assert_right(answer, names(answer)[0].split()[0])
        else:
            assert answer["code"] in ("unavailable", "data_mismatch"), answer


def test_a_file_that_changes_as_it_is_read_is_not_believed(toolset, data, tmp_path, monkeypatch):
    new, read = release(tmp_path / "new", ".gpkg", "new"), reader.read

    def interrupted(*given):
        monkeypatch.undo()
        by_renaming(new, data)
        return read(*given)

    monkeypatch.setattr(reader, "read", interrupted)
    with toolset.connect(data) as runner:
        assert_failed(ask(runner), "unavailable", "being written")
        assert_right(ask(runner), "new")


EDITOR = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
for statement in sys.stdin:
    print(database.execute(statement).fetchall(), flush=True)
database.close()
"""


@pytest.mark.parametrize("ending", ["", "!"])
def test_a_geopackage_that_an_editor_holds_open(toolset, data, ending):
    """QGIS saves edits to a write-ahead journal, and leaves the file itself alone."""
    data = data.rename(data.with_name(data.name + ending))
    command, pipe = [sys.executable, "-c", EDITOR, data / "wells.gpkg"], subprocess.PIPE
    with toolset.connect(data) as runner:
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as editor:
            for statement, left in [
                ("PRAGMA journal_mode = WAL", COUNT),
                ("DELETE FROM wells WHERE depth >= 5", 5),
                ("DELETE FROM wells WHERE depth >= 2", 2),
            ]:
                print(statement, file=editor.stdin, flush=True)
                assert editor.stdout.readline()
                assert len(names(ask(runner))) == left
        assert names(ask(runner)) == ["old 0", "old 1"]


LINES = ["name,depth,x,y\n", *(f"old {n},{n},{500_000 + 100 * n},6650000\n" for n in range(COUNT))]


@pytest.fixture(scope="module")
def text_tools(tmp_path_factory):
    layer = wells()
    layer.keys = {"x_column": "x", "y_column": "y"}
    return toolset_of({"wells": layer}, tmp_path_factory.mktemp("text"), format=2, tools=TOOLS)


def test_text_that_is_rewritten_line_by_line_is_never_read_in_part(text_tools, tmp_path):
    """The file is closed after each line, so only its changing can give it away."""
    (file := tmp_path / "wells.csv").write_text("".join(LINES))
    with text_tools.connect(tmp_path) as runner:
        with load(runner, threads=2) as answers:
            for number, line in enumerate(LINES):
                with file.open("a" if number else "w") as stream:
                    stream.write(line.replace("old", "new"))
                time.sleep(0.01)
        assert_right(ask(runner), "new")
    assert "unavailable" in {answer.get("code") for answer in answers}
    for answer in answers:
        assert answer.get("code") == "unavailable" or len(names(answer)) == COUNT


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells who has a file open")
def test_text_whose_writer_has_paused_is_not_read(text_tools, tmp_path):
    with text_tools.connect(tmp_path) as runner:
        with (tmp_path / "wells.csv").open("w", buffering=1) as stream:
            stream.writelines(LINES[:9])
            assert_failed(ask(runner), "unavailable", "being written")
            stream.writelines(LINES[9:])
        assert_right(ask(runner))
