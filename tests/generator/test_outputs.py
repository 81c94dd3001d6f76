"""`outputs`: files that a folder of templates adds to the package."""

import re

import pytest

from support import HEAD, ROOT, cli, files_of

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
