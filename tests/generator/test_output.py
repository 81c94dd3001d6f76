"""What `generate` writes."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

import support
from support import HEAD, ROOT, cli, files_of, spec_text

SPECS = ["demo", "cambridge", "world", "backoffice", "awkward"]


def test_the_committed_output_is_up_to_date():
    checked = cli("generate", support.spec_path("demo"), "--out", ROOT / "generated", "--check")
    assert (checked.exit_code, checked.output) == (0, "")
    assert cli("schema").output == (ROOT / "docs/spec.schema.json").read_text()


@pytest.mark.parametrize("name", SPECS)
def test_examples_pass_and_wrong_calls_get_their_verdict(packages, toolsets, name):
    folder, toolset = packages(name) / "examples", toolsets(name)
    examples = [json.loads(path.read_text()) for path in folder.glob("*.json")]
    assert len(examples) >= 4
    for example in examples:
        assert support.faults(toolset, **example) == {}
    wrong = [json.loads(line) for line in (folder / "rejected.jsonl").read_text().splitlines()]
    assert {"missing", "unknown_field", "wrong_type", "out_of_range"} <= {c["code"] for c in wrong}
    for case in wrong:
        assert (
            support.faults(toolset, case["tool"], case["arguments"])[case["field"]] == case["code"]
        )


@pytest.mark.slow
def test_generated_python_passes_ruff_and_strict_mypy(packages, tmp_path):
    for name in ("backoffice", "awkward"):
        shutil.copytree(packages(name), tmp_path / name)
    for command in ("ruff check", "ruff format --check", "mypy --strict"):
        done = subprocess.run(
            [sys.executable, "-m", *command.split(), "backoffice", "awkward"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout


@pytest.mark.slow
def test_output_is_the_same_from_any_folder_and_hash_seed(packages, tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.ruff]\nline-length = 40\n")
    (tmp_path / "geocontract_is_not_here").mkdir()
    shutil.copy(support.spec_path("awkward"), tmp_path / "renamed é.yaml")
    command = [sys.executable, "-m", "geocontract", "generate", "renamed é.yaml", "--check"]
    environment = os.environ | {"PYTHONHASHSEED": "4321", "LC_ALL": "C", "TZ": "Asia/Tokyo"}
    subprocess.run(
        [*command, "--out", packages("awkward")], cwd=tmp_path, env=environment, check=True
    )


def test_a_changed_bound_changes_everywhere_and_leaves_no_trace():
    spec = spec_text("cambridge")
    before, after = files_of(spec), files_of(spec.replace("max: 50000", "max: 31234"))
    holders = {path for path, text in before.items() if re.search(r"\b50000\b", text)}
    providers = {path for path in before if path.startswith("providers/")}
    assert len(providers) == 10
    assert holders >= providers | {"models.py", "constants.py", "reference.md"}
    assert {path for path, text in after.items() if "31234" in text} == holders
    assert not any(re.search(r"\b50[,_]?00[01]\b", text) for text in after.values())


def test_a_changed_unit_renames_everything_that_carries_it():
    spec = spec_text("cambridge").replace("distance: m", "distance: km")
    text = "".join(files_of(spec.replace("radius_m:", "radius_km:")).values())
    assert not re.search(r"(radius|distance|length)_m\b", text, re.IGNORECASE)
    assert all(name in text for name in ("radius_km", "distance_km", "length_km", "RADIUS_KM_MAX"))


def test_the_five_cambridge_tools_are_small(toolsets):
    keys = ("name", "description", "inputSchema")
    tools = [{key: tool[key] for key in keys} for tool in toolsets("cambridge").definitions("mcp")]
    assert len(tools) == 5
    assert len(json.dumps(tools, separators=(",", ":")).encode()) <= 14_000


def test_descriptions_are_worded_from_the_spec(toolsets):
    tools = {tool["name"]: tool for tool in toolsets("backoffice").definitions("anthropic")}
    said = {
        name: p["description"]
        for name, p in tools["send_email"]["input_schema"]["properties"].items()
    }
    assert tools["send_email"]["description"].startswith("Send one notice to up to 50 people.")
    assert said["subject"] == "Phones show only the first 78 characters. 1 to 998 characters."
    assert said["cc"] == "Who is copied. At most 25 items. If omitted: nobody is copied."
    assert "1: critical; 2: high" in said["priority"]
    assert said["priority"].endswith("Default: 3.")
    assert "Give exactly one of body and template." in said["body"]
    area = tools["set_delivery_area"]["input_schema"]["properties"]
    assert (
        "0 to 500 metres. Required when buffer_m is below 0."
        in area["simplify_tolerance_m"]["description"]
    )


def test_the_authors_text_stays_text(packages, toolsets):
    (tool, *_) = toolsets("awkward").definitions("anthropic")
    assert tool["description"].startswith(
        'Triple """ quotes, a \\ backslash, {{ jinja }} and {% raw %}.'
    )
    values = ["NO", "it's", 'a"b', "1.10", "back\\slash", "two\nlines", "null", "a|b`c"]
    assert tool["input_schema"]["properties"]["class"]["enum"] == values
    for value in values:
        call = toolsets("awkward").validate(
            "everything", tool["input_examples"][0] | {"class": value}
        )
        assert call.arguments.class_ == value
    page = (packages("awkward") / "reference.md").read_text()
    assert r"\<script\>alert(1)\</script\> \| \*stars\*" in page
    assert {
        len(re.findall(r"(?<!\\)\|", row)) for row in page.splitlines() if row.startswith("| `")
    } == {4, 5}


def test_a_deprecated_tool_is_not_offered_but_still_validates(toolsets):
    toolset = toolsets("awkward")
    assert "old_way" not in json.dumps(toolset.definitions("mcp"))
    call = toolset.validate(
        "old_way", {"where": {"type": "Point", "coordinates": [0, 0], "epsg": 4326}}
    )
    assert call.notes == [
        {"code": "deprecated", "message": "old_way is deprecated: call everything."}
    ]


LAYER = "layers: {wells: {description: W, geometry: point, epsg: 4326, extent: [179,0,-179,1]}}\n"
FIND = "tools: {find: {operation: find}}\n"
SMALL = f"{HEAD}{LAYER}{FIND}providers: [mcp]\n"


def parameters(files, tool):
    return json.loads(files[f"schemas/{tool}.json"])["properties"]


def test_a_parameter_with_nothing_to_choose_from_is_left_out():
    files = files_of(HEAD + LAYER + "predicates: [intersects]")
    assert "part" not in parameters(files, "find_features")["where"]["items"]["properties"]
    assert "radius_m" not in parameters(files, "spatial_query")
    assert not {"group_by", "metrics"} & parameters(files, "spatial_summarise").keys()
    example = json.loads(files["examples/spatial_query.json"])["arguments"]
    assert example["region"] == {"type": "Point", "coordinates": [-180, 0.5], "epsg": 4326}


def test_a_built_in_tool_can_be_narrowed():
    spec = spec_text("cambridge").replace(
        "spatial_query: {operation: query}",
        "near: {operation: query, layers: [schools], predicates: [nearest],"
        " omit: [offset, radius_m],"
        " description: 'At most {limit.max}.'}",
    )
    files = files_of(spec)
    near = parameters(files, "near")
    assert "limit" in near and not {"offset", "radius_m"} & near.keys()
    assert (near["layer"]["enum"], near["predicate"]["enum"]) == (["schools"], ["nearest"])
    assert "flow_gpm" not in json.dumps(near)
    assert json.loads(files["schemas/near.json"])["description"] == "At most 200."


def test_check_shows_changed_missing_and_stale_files(tmp_path):
    spec, out = tmp_path / "spec.yaml", tmp_path / "out"
    spec.write_text(SMALL.replace("mcp", "mcp, ollama"))
    assert cli("generate", spec, "--out", out, "--check").exit_code == 1
    assert not out.exists()
    cli("generate", spec, "--out", out)
    (out / "notes.txt").write_text("mine")
    (out / "prompt.md").unlink()
    (out / "constants.py").write_text((out / "constants.py").read_text().replace("= 200", "= 201"))
    spec.write_text(SMALL)
    drift = cli("generate", spec, "--out", out, "--check")
    assert drift.exit_code == 1
    assert "-LIMIT_MAX: Final = 201\n+LIMIT_MAX: Final = 200" in drift.stdout
    assert f"--- /dev/null\n+++ {out}/prompt.md" in drift.stdout
    assert f"--- {out}/providers/ollama.json\n+++ /dev/null" in drift.stdout
    cli("generate", spec, "--out", out)
    assert cli("generate", spec, "--out", out, "--check").exit_code == 0
    assert not (out / "providers/ollama.json").exists()
    assert (out / "notes.txt").read_text() == "mine"


@pytest.fixture
def small(tmp_path):
    """A package, and the command that checks it."""
    spec, out = tmp_path / "spec.yaml", tmp_path / "out"
    spec.write_text(SMALL)
    return support.generate(SMALL, out), ["generate", spec, "--out", out, "--check"]


def test_the_version_alone_is_no_drift_and_a_report_of_drift_names_both(small):
    out, check = small
    manifest = (out / "manifest.json").read_text()
    version = json.loads(manifest)["version"]
    assert cli("--version").stdout.split()[-1] == version
    line = f'  "version": "{version}",\n'
    for other in ("", line.replace(version, "9.1.0")):
        (out / "manifest.json").write_text(manifest.replace(line, other))
        assert cli(*check).exit_code == 0
    (out / "prompt.md").unlink()
    drift = cli(*check)
    assert f"geocontract 9.1.0 wrote it; this is {version}." in drift.stderr
    assert "manifest.json" not in drift.stdout
    cli(*check[:-1])
    assert (out / "manifest.json").read_text() == manifest


def test_python_that_is_only_laid_out_differently_has_not_drifted(small):
    out, check = small
    models = ast.unparse(ast.parse((out / "models.py").read_text()))
    (out / "models.py").write_text(models)
    assert cli(*check).exit_code == 0
    for changed in (models.replace("ge=0", "ge=1"), models + "\n("):
        (out / "models.py").write_text(changed)
        assert cli(*check).exit_code == 1


def test_a_failed_run_leaves_the_output_as_it_was(small):
    _, check = small
    check[1].write_text(SMALL + "bounds: {limit: {min: 1, max: 9}}\noops: 1")
    failed = cli(*check[:-1])
    assert (failed.exit_code, "unknown-key" in failed.stderr) == (2, True)
    check[1].write_text(SMALL)
    assert cli(*check).exit_code == 0


def with_templates(tmp_path, templates, providers="[mcp]"):
    for name, text in templates.items():
        (tmp_path / "templates" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "templates" / name).write_text(text)
    (tmp_path / "spec.yaml").write_text(f"{HEAD}{LAYER}{FIND}providers: {providers}")
    folders = ["--out", tmp_path / "out", "--templates", tmp_path / "templates"]
    return cli("generate", tmp_path / "spec.yaml", *folders)


def test_templates_override_extend_and_add_a_provider(tmp_path):
    manual = (ROOT / "docs/providers.md").read_text()
    templates = dict(
        re.findall(r"`(providers/acme[.\w]+)`:\n\n```\w+\n(.*?)```", manual, re.DOTALL)
    )
    templates["prompt.md.jinja"] = 'Be brief.\n{% include "builtin/prompt.md.jinja" %}'
    assert with_templates(tmp_path, templates, "[acme]").exit_code == 0
    toolset = support.load(tmp_path / "out")
    assert toolset.prompt.startswith("Be brief.\n# test")
    limit = toolset.definitions("acme")[0]["arguments"]["properties"]["limit"]
    assert "maximum" not in limit
    assert "1 to 200" in limit["description"]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("providers/mcp.json.jinja", "\n[{{ nothing }}]", "mcp.json.jinja:2: UndefinedError"),
        ("providers/mcp.json.jinja", "{% for %}", "mcp.json.jinja:1: TemplateSyntaxError"),
        ("providers/mcp.json.jinja", "[1,]", "is not JSON"),
        ("providers/mcp.json.jinja", "{}", "a JSON list"),
        ("providers/mcp.yaml", "drops: [everything]", "drops.0"),
        ("models.py.jinja", "def (", "ruff could not format"),
    ],
)
def test_a_broken_template_is_named(tmp_path, name, text, said):
    failed = with_templates(tmp_path, {name: text})
    assert (failed.exit_code, said in failed.stderr) == (2, True), failed.stderr
    assert not (tmp_path / "out").exists()
