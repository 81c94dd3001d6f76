"""The generated types: under mypy and pyright, against real answers, and behind FastAPI."""

import json
import re
import shutil
import subprocess
import sys
import typing

import fastapi
import fastapi.testclient
import pytest
import typing_extensions

import servers
import support

PROGRAM = """
from typing import Any, cast

import geocontract
from in_sql import toolset as in_sql
from wide import Handlers, Runner, answers, models, toolset


def book(arguments: models.BookArguments, context: Any) -> answers.BookResult:
    site = arguments.site if isinstance(arguments.site, str) else str(arguments.site.west)
    return {"booking": site + arguments.contact.name, "day": "2024-03-01", "limit": None}


async def notify(arguments: models.NotifyArguments, context: object) -> None: ...


def anything(arguments: Any, context: Any) -> dict[str, str]:
    return {}


def forgets(arguments: models.BookArguments, context: Any) -> answers.BookResult:
    return {"booking": "b1"}  # wrong


right: Handlers = {"book": book, "notify": notify, "shapes": anything, "store": anything}
misspelt: Handlers = {**right, "boook": book}  # wrong
mixed_up: Handlers = {"book": book, "notify": book, "shapes": anything, "store": anything}  # wrong
missing: Handlers = {"book": book}  # wrong


def plain(runner: geocontract.Runner, any_toolset: geocontract.Toolset) -> None: ...


async def main(runner: Runner, name: str) -> None:
    plain(runner, toolset)
    toolset.connect(handlers={"book": book})
    print(runner.call(name, {})["anything"], (await runner.acall(name, "{}"))["anything"])
    find = models.FindFeaturesArguments(layer="parcels", where=None)
    models.FindFeaturesArguments(layer="lakes")  # wrong
    models.FindFeaturesArguments(layer="parcels", limit=None)  # wrong
    async with toolset.connect("data", handlers=right) as connected:
        answer = connected.call("find_features", find, provider="mcp")
    print(answer["features"])  # wrong
    if answer["status"] == "ok":
        print(answer["features"][0]["area_m2"])  # wrong
        parcel = cast(answers.ParcelsFeature, answer["features"][0])
        print(parcel["tag"])  # wrong
        area: float | None = parcel["area_m2"]
        print(area, answer["matched"] + 1, answer["notes"][0]["code"])
        print(answer["feetures"])  # wrong
        print(answer["features"][0]["reff"])  # wrong
    elif answer["status"] == "rejected":
        print(answer["errors"][0]["field"])
    listed = in_sql.connect("postgresql://").call("parcels_of", {})
    if listed["status"] == "ok":
        print(listed["features"][0]["owner"], listed["features"][0]["share"])
        print(listed["features"][0]["tag"])  # wrong
    booked = await runner.acall("book", {})
    if booked["status"] == "ok":
        print(booked["result"]["booking"].upper(), booked["result"].get("contact"))
        print(booked["result"]["boking"])  # wrong
"""
IN_SQL = """
format: 2
name: in_sql
version: "1.0.0"
layers:
  parcels: {description: P, geometry: polygon, epsg: 4326, extent: [0, 0, 1, 1], id: id,
    fields: {owner: {type: string}}}
  hydrants: {description: H, geometry: point, epsg: 4326, extent: [0, 0, 1, 1], id: id,
    fields: {tag: {type: string}}}
tools:
  parcels_of:
    description: List the parcels. Returns them.
    sql: parcels_of.sql
    returns: {layer: parcels, columns: {share: {type: number}}}
"""
WRONG = {("program.py", n) for n, line in enumerate(PROGRAM.splitlines(), 1) if "# wrong" in line}


@pytest.fixture(scope="module")
def project(packages, tmp_path_factory):
    root = tmp_path_factory.mktemp("typed")
    for name, folder in {"wide": "wide", "awkward": "awkward", "demo": "generated"}.items():
        shutil.copytree(packages(name), root / folder)
    (root / "spec.yaml").write_text(IN_SQL)
    (root / "parcels_of.sql").write_text("SELECT id, 0.5 AS share FROM {parcels} ORDER BY id")
    assert support.cli("generate", root / "spec.yaml", "--out", root / "in_sql").exit_code == 0
    (root / "program.py").write_text(PROGRAM)
    manual = (support.ROOT / "docs/generate.md").read_text()
    for number, example in enumerate(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)):
        (root / f"manual_{number}.py").write_text(example)
    return root


def run(project, *command):
    done = subprocess.run(
        [sys.executable, "-m", *command], cwd=project, capture_output=True, text=True, check=False
    )
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_mypy_finds_the_wrong_lines_and_no_other(project):
    said = run(project, "mypy", "--strict", ".")
    found = re.findall(r"^(\S+):(\d+): error", said, re.MULTILINE)
    assert {(file, int(line)) for file, line in found} == WRONG, said


@pytest.mark.slow
def test_pyright_finds_the_wrong_lines_and_no_other(project):
    if not shutil.which("node"):
        servers.lacking("Node (Debian's nodejs), which pyright needs,")
    said = run(project, "pyright", "--outputjson", "--pythonpath", sys.executable, ".")
    found = {
        (each["file"].removeprefix(f"{project}/"), each["range"]["start"]["line"] + 1)
        for each in json.loads(said)["generalDiagnostics"]
    }
    assert found == WRONG, said


def conforms(value, annotation):
    """A row may lack a key that its type has, but may have none that its type lacks."""
    origin, inner = typing.get_origin(annotation), typing.get_args(annotation)
    if typing_extensions.is_typeddict(annotation):
        keys = typing.get_type_hints(annotation)
        return all(key in keys and conforms(item, keys[key]) for key, item in value.items())
    if origin is typing.Literal:
        return value in inner
    if origin in (list, dict):
        items = value.values() if origin is dict else value
        return isinstance(value, origin) and all(conforms(item, inner[-1]) for item in items)
    if origin:
        return any(conforms(value, option) for option in inner)
    return annotation is typing.Any or isinstance(
        value, int | float if annotation is float else annotation
    )


def test_real_answers_have_their_types(toolsets, packages, town):
    toolset = toolsets("demo")
    model = type(toolset.validate("find_features", {"layer": "roads"}).arguments)
    answers = sys.modules[model.__module__.replace(".models", ".answers")]
    with toolset.connect(town) as runner:
        for path in (packages("demo") / "examples").glob("*.json"):
            example = json.loads(path.read_text())
            declared = getattr(answers, example["tool"].title().replace("_", "") + "Answer")
            for arguments, status in (example["arguments"], "ok"), ({"no": 1}, "rejected"):
                answer = runner.call(example["tool"], arguments)
                assert answer["status"] == status
                assert conforms(answer, declared), answer
                assert not conforms(answer | {"feetures": []}, declared)


def test_a_model_serves_as_a_request_body(toolsets):
    toolset, app = toolsets("wide"), fastapi.FastAPI()
    model = type(toolset.validate("store", {"value": 1}).arguments)

    @app.post("/")
    def store(arguments: model):
        return toolset.validate("store", arguments).arguments.counts

    client = fastapi.testclient.TestClient(app)
    assert client.post("/", json={"value": 1}).json() == {"a": 1}
    for counts in (None, {"a": True}):
        refused = client.post("/", json={"value": 1, "counts": counts})
        assert (refused.status_code, refused.json()["detail"][0]["loc"]) == (
            422,
            ["body", "counts"],
        )
    described = client.get("/openapi.json").json()["components"]["schemas"]["StoreArguments"]
    assert "1 to 2 keys" in described["properties"]["counts"]["description"]


def test_a_review_folds_the_copies_and_nothing_else(packages, tmp_path):
    out = shutil.copytree(packages("wide"), tmp_path / "generated")
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    paths = json.loads((out / "manifest.json").read_text())["files"]
    command = ["git", "check-attr", "linguist-generated", *paths]
    said = subprocess.check_output(command, cwd=out, text=True)
    folded = re.findall(r"^(.*): linguist-generated: true", said, re.MULTILINE)
    assert folded == [p for p in paths if re.match(r"providers/|_[a-z]|toolset", p)]
