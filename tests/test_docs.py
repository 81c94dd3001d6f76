"""The manual says what the product does."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from itertools import accumulate
from typing import get_args

import pytest

import support
from geocontract import errors
from geocontract.contract import limits
from geocontract.contract.surface import Units
from geocontract.spec import bounds, syntax
from geocontract.validation.formats import FORMATS
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def text(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(name), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page.name in text("README.md") or page.name == "README.md"
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_first_screen_is_real(toolsets):
    (lines,), shown = blocks("README.md", "yaml"), blocks("README.md", "json")
    definition, rejection, _ = (json.loads(f"{{{block}}}") for block in shown)
    assert [line for line in lines.splitlines() if line not in support.spec_text("demo")] == []
    query = toolsets("demo").definitions("anthropic")[1]["input_schema"]["properties"]
    assert definition == {"radius_m": query["radius_m"]}
    region = {"type": "Point", "coordinates": [55.95, -3.19], "epsg": 4326}
    call = {"layer": "hydrants", "region": region, "predicate": "dwithin", "radius_m": 8000}
    with pytest.raises(errors.ArgumentRejected) as raised:
        toolsets("demo").validate("spatial_query", call)
    assert rejection == {"errors": raised.value.errors}


@pytest.mark.slow
def test_the_first_question_has_the_answer_shown(town, tmp_path):
    shutil.copytree(town, tmp_path / "demo/data")
    shutil.copytree(ROOT / "generated", tmp_path / "generated")
    _, *arguments = shlex.split(blocks("README.md", "sh")[1].replace("\\\n", ""))
    printed = subprocess.check_output(
        [sys.executable, "-m", "geocontract", *arguments], cwd=tmp_path
    )
    shown = json.loads(f"{{{blocks('README.md', 'json')[2]}}}")
    assert json.loads(printed)["overall"] == pytest.approx(shown["overall"])
    assert (tmp_path / "people.html").exists()


@pytest.mark.slow
def test_the_way_from_data_to_an_answer(town, tmp_path):
    shutil.copytree(town, tmp_path / "data")
    for line in blocks("README.md", "sh")[3].splitlines():
        command = [sys.executable, "-m", *shlex.split(line, comments=True)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(done.stdout)["returned"] == 3


def test_the_example_of_validation_prints_what_it_says():
    (code,) = blocks("docs/calls.md", "python")
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    assert printed.split() == re.findall(r"print.*# (\w+)", code)


@pytest.mark.parametrize(
    "spec",
    [*accumulate(blocks("docs/spec.md", "yaml")), *blocks("docs/own-tools.md", "yaml")],
    ids=["least", "tools", "own"],
)
def test_the_example_specs_generate(spec):
    assert "providers/mcp.json" in support.files_of(spec)


def test_every_key_and_code_is_described():
    schema = syntax.json_schema()
    sections = [schema, *(s for name, s in schema["$defs"].items() if name != "Lint")]
    keys = {key for section in sections for key in section["properties"]} | FORMATS.keys()
    reference = text("docs/spec.md") + text("docs/own-tools.md") + text("docs/services.md")
    assert {key for key in keys if f"`{key}`" not in reference} == set()
    source = "".join(map(text, (ROOT / "generator").rglob("*.py")))
    notes = re.findall(r'(?:note\(\s*|Note\(code=)"(\w+)"', source)
    codes = {*get_args(errors.RejectionCode), *get_args(errors.FailureCode), *notes}
    assert "page_cut" in codes
    assert {code for code in codes if f"`{code}`" not in text("docs/calls.md")} == set()


def test_the_stated_limits_are_the_real_ones():
    defaults = bounds.defaults(Units())
    said = {
        "spec": [
            f"{defaults['radius_m'].min} m to {defaults['radius_m'].max // 1000} km",
            "{0.min} to {0.max}, default {0.default}".format(defaults["limit"]),
            f"{defaults['offset'].max:,}, default",
            f"most {defaults['vertices'].max:,}",
            f"{limits.SPEC_BYTES // 2**20} MB, and {limits.SPEC_NODES:,} nodes",
        ],
        "calls": [
            f"{limits.ARGUMENT_BYTES // 2**20} MB or {limits.ARGUMENT_LEVELS} levels",
            f"over {limits.RESULT_LEVELS} deep",
            f"{limits.PAGE_BYTES // 1000} kB",
            f"up to {limits.ERRORS_PER_CALL} bad",
        ],
        "tools": [f"up to {limits.COUNTED_PAIRS:,}"],
    }
    for page, phrases in said.items():
        assert [phrase for phrase in phrases if phrase not in text(f"docs/{page}.md")] == []


def test_the_order_of_imports_is_the_enforced_one():
    contracts = tomllib.loads(text("pyproject.toml"))["tool"]["importlinter"]["contracts"]
    enforced = re.findall(r"\w+", " ".join(reversed(contracts[0]["layers"])))
    rows = text("docs/architecture.md").split("## ")[1].splitlines()
    firsts = " ".join(row.split("|")[1] for row in rows if row.startswith("| `"))
    assert re.findall(r"`(\w+)`", firsts) == enforced
