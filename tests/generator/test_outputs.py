"""`outputs`: files that a folder of templates adds to the package."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import support
from support import HEAD, ROOT, cli, files_of, spec_text

SPEC = f'{HEAD}tools:\n  ping: {{description: "Says \\"hi\\u2028there\\".", parameters: {{}}}}\n'


@pytest.fixture
def generate(tmp_path):
    def run(templates, outputs="go"):
        (tmp_path / "spec.yaml").write_text(f"{SPEC}outputs: [{outputs}]")
        (tmp_path / "outputs/go").mkdir(parents=True)
        for name, text in templates.items():
            (tmp_path / "outputs/go" / name).write_text(text)
        arguments = ["--templates", tmp_path, "--out", tmp_path / "out"]
        return cli("generate", tmp_path / "spec.yaml", *arguments)

    return run


def test_an_output_adds_its_file_and_changes_no_other():
    files = files_of(SPEC + "outputs: [typescript]")
    assert "\u2028" not in files.pop("tools.ts")
    assert files == files_of(SPEC)


def test_the_language_of_the_docs_is_added_by_a_template_alone(generate, tmp_path):
    page = (ROOT / "docs/outputs.md").read_text(encoding="utf-8")
    template = re.search(r"```jinja\n(.*?)```", page, re.DOTALL)[1]
    assert generate({"tools.go.jinja": template, "_macros.jinja": ""}).exit_code == 0
    text = (tmp_path / "out/tools.go").read_text()
    assert 'const Version = "1.0.0"\nconst PingSchema = "{\\"type\\":\\"object\\"' in text
    assert not (tmp_path / "out/_macros").exists()


def test_an_output_cannot_replace_a_file_of_the_package(generate):
    result = generate({"models.py.jinja": ""})
    assert result.exit_code == 2
    assert "already has a models.py" in result.stderr


def test_an_unknown_output_is_named(generate):
    assert "unknown-name: there is no output `typscript`" in generate({}, "typscript").stderr


@pytest.mark.slow
def test_an_agent_can_follow_the_skill(town, tmp_path):
    out = support.generate(spec_text("demo") + "outputs: [skill]", tmp_path / "generated")
    text = (skill := out / "skills/kelpie-bay/SKILL.md").read_text()
    links = re.findall(r"\]\((.*?)\)", text)
    pages = [(out / page).read_text() for page in ("prompt.md", "reference.md")]
    assert [(skill.parent / link).read_text() for link in links] == pages
    command, end = re.search(r"```sh\n(.*?)(CALLS\n)```", text, re.DOTALL).groups()
    script = command + "".join(re.findall(r"```json\n(.*?)```", text, re.DOTALL)) + end
    here = {"PATH": str(Path(sys.executable).parent), "GEOCONTRACT_DATA": str(town)}
    done = subprocess.check_output(["/bin/sh", "-c", script], cwd=tmp_path, env=here)
    assert [json.loads(line)["status"] for line in done.splitlines()] == ["ok"] * 8


@pytest.mark.parametrize(
    ("name", "slug"), [("Zürich  Land_use.", "zurich-land-use"), ("_", "tools")]
)
def test_a_skill_has_the_heading_that_its_standard_asks_for(name, slug):
    about = json.dumps('It says: "<b>"\n---\n' * 200)
    spec = SPEC.replace("name: test", f"name: {name}") + f"outputs: skill\ndescription: {about}"
    heading = next(yaml.safe_load_all(files_of(spec)[f"skills/{slug}/SKILL.md"]))
    assert heading["name"] == slug
    assert heading["description"].startswith('It says: "b" --- It says')
    assert heading["description"].endswith("ping.")
    assert len(heading["description"]) <= 1024
