"""A spec in several files."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

import support
from geocontract.spec.diagnostics import SpecError
from geocontract.spec.storage import Disk, Git
from support import HEAD, cli

WELLS = "{description: Wells., geometry: point, epsg: 4326, extent: [10, 50, 11, 51]}"
SQL_TOOL = "tools:\n  t: {sql: q.sql, returns: {layer: wells}}\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(include, files):
        for name, text in {"tools.yaml": f"{HEAD}include: {include}\n", **files}.items():
            (path := Path("spec", name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    return write


def faults():
    with pytest.raises(SpecError) as raised:
        support.surface_of(Path("spec/tools.yaml"))
    return str(raised.value).splitlines()


def commit():
    author = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Add"]):
        subprocess.run(["git", *command], check=True, capture_output=True)


def test_splitting_changes_no_output_and_the_check_follows_the_parts(write):
    whole = yaml.safe_load(support.spec_text("demo"))
    layers = list(whole.pop("layers").items())
    files = {f"layers/{n}.yaml": {"layers": dict([each])} for n, each in enumerate(layers[1:])}
    files["rest.yaml"] = {key: whole.pop(key) for key in ("tools", "regions", "bounds")}
    files["tools.yaml"] = whole | {"include": ["**/*.yaml"], "layers": dict(layers[:1])}
    write("", {name: json.dumps(part) for name, part in files.items()})
    check = ("generate", "--check", "--out", support.ROOT / "generated")
    assert cli(*check).exit_code == 0
    (part := Path("spec/rest.yaml")).write_text(part.read_text().replace("5000", "4000"))
    assert cli(*check).exit_code == 1


def test_each_error_names_its_own_file_and_a_repeated_name_both(write):
    files = {
        "a.yaml": f"layers:\n  wells: {WELLS}\n  pumps: {WELLS[:-1]}, lable: x}}\n",
        "b/c.yaml": f"# Again.\nlayers:\n  wells: {WELLS}\n{SQL_TOOL}",
        "b/q.sql": "SELECT id\nFROM {wels}",
    }
    write("[a.yaml, b/c.yaml, ./a.yaml]", files)
    assert [line.split(": ")[:2] for line in faults()] == [
        ["spec/a.yaml:3:87", "unknown-key"],
        ["spec/b/c.yaml:3:3", "bad-name"],
        ["spec/b/q.sql:2:6", "unknown-name"],
    ]
    assert "`wells` is already declared at spec/a.yaml:2:3" in faults()[1]


@pytest.mark.parametrize(
    ("include", "text", "said"),
    [
        ("[b.yaml]", "", "spec/tools.yaml:4:11: bad-value: cannot read spec/b.yaml"),
        ("[parts/*.yaml]", "", "spec/tools.yaml:4:11: bad-value: no file matches spec/parts/*"),
        ("/a.yaml", "", "spec/tools.yaml:4:1: bad-value: give /a.yaml as a path relative"),
        ("{a: b}", "", "spec/tools.yaml:4:1: bad-value: `include` takes a list"),
        ("a.yaml", "layer: {}", "spec/a.yaml:1:1: unknown-key: an included file takes no `layer`"),
        ("a.yaml", "layers: [a]", "spec/a.yaml:1:1: bad-value: `layers` takes a mapping"),
        ("a.yaml", "- a", "spec/a.yaml:1:1: bad-value: this file may hold only layers"),
        ("a.yaml", "layers: {a", "spec/a.yaml:2:1: bad-yaml"),
    ],
)
def test_a_part_that_cannot_be_used_is_the_one_error(write, include, text, said):
    write(include, {"a.yaml": text})
    (found,) = faults()
    assert found.startswith(said)


def test_parts_may_include_each_other_and_be_empty(write):
    files = {"a/b.yaml": "include: [../*.yaml]", "c.yaml": f"layers: {{wells: {WELLS}}}"}
    write("a/b.yaml", files | {"d.yaml": "", "e.yaml": "tools:\n", ".#c.yaml": "An editor's lock"})
    assert list(support.surface_of(Path("spec/tools.yaml")).layers) == ["wells"]


def test_a_warning_names_its_own_file(write):
    write("a.yaml", {"a.yaml": f"layers: {{wells: {WELLS}}}\nbounds:\n  n: {{min: 0, max: 1}}"})
    assert "spec/a.yaml:3:3: unused-bound" in cli("lint").stdout


@pytest.mark.parametrize("old", ["HEAD:spec/tools.yaml", "HEAD:./spec/tools.yaml"])
def test_a_revision_of_git_has_its_own_parts(write, old):
    pumps = {"parts/b.yaml": f"layers: {{pumps: {WELLS}}}", "parts/q.sql": "SELECT id FROM {wells}"}
    write("['**/*.yaml']", {"parts/a.yaml": f"layers: {{wells: {WELLS}}}\n{SQL_TOOL}", **pumps})
    commit()
    Path("spec/parts/b.yaml").unlink()
    (found,) = json.loads(cli("diff", old, "spec/tools.yaml", "--format", "json").stdout)
    assert (found["path"], found["file"]) == ("layers.pumps", old[:-10] + "parts/b.yaml")


def test_a_glob_finds_the_same_files_in_git_as_on_disk(write):
    names = ["a.yaml", ".a.yaml", "b/a.yaml", "b/c/d.yml", ".e/a.yaml", "f.yaml/g", "é h.yaml"]
    write("[]", dict.fromkeys(names, ""))
    commit()
    for pattern in ("*.yaml", "**/*.yaml", "**", "*/*", "b/**/*.y*ml", "?.yaml", "[ab]/*", ".*"):
        on_disk = sorted(Disk().glob("spec/", pattern))
        assert sorted(Git().glob("HEAD:spec/", pattern)) == on_disk != []
