"""The keys of a layer that say how it is matched and typed, and `sync` on a spec in parts."""

import pytest

import support
from geocontract.spec import resolve
from support import HEAD

TYPES = "types:\n  use: {type: string, values: {R: homes, C: shops}}\n  size: {type: integer}\n"
POINTS = "description: A., geometry: point, epsg: 4326, extent: [0, 0, 11, 60]"
AREAS = f"layers:\n  areas: {{{POINTS}, fields: {{code: {{type: string}}}}}}\n"


def errors(text):
    found = resolve.resolve(f"{HEAD}{text}".encode(), "tools.yaml").findings.diagnostics
    return [each.message for each in found]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("column: [a, b]", "or `digits` to join them"),
        ("column: [a, b], digits: [2]", "one width for each"),
        ("column: a, key: kode", "did you mean `code`?"),
        ("column: a, ignore: '('", "plain regular expression"),
        ("column: a, ignore: '(?=a)'", "plain regular expression"),
        (r"column: a, ignore: '\bUS'", "plain regular expression"),
    ],
)
def test_a_key_that_cannot_match(keys, words):
    (message,) = errors(f"{AREAS}  a: {{description: A., located_by: {{layer: areas, {keys}}}}}\n")
    assert words in message


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ("{type: usee}", "did you mean `use`?"),
        ("{type: size}", "with `values`"),
        ("{type: use, values: [R]}", "`use` lists them"),
        ("{type: string, flags: [p]}", "only a number"),
    ],
)
def test_a_field_that_cannot_have_its_type(field, words):
    (message,) = errors(f"{TYPES}layers:\n  a: {{{POINTS}, fields: {{f: {field}}}}}\n")
    assert words in message


def test_a_field_shares_the_values_of_a_named_type(project):
    project.points("a.gpkg", {"f": ["R", "X"]})
    project.write(f"  a: {{{POINTS}, fields: {{f: {{type: use}}}}}}\n{TYPES}")
    field = support.surface_of(project.spec).layers["a"].fields["f"]
    assert [(each.value, each.meaning) for each in field.values] == [("R", "homes"), ("C", "shops")]
    before = project.spec.read_bytes()
    assert (project.sync(), project.spec.read_bytes()) == (0, before)
    assert "add them to the type use yourself" in project.said.stdout


def test_sync_edits_the_file_that_declares_a_layer(project):
    for name in "ab":
        project.points(f"{name}.gpkg", {"n": [1]})
    project.write(f"  a: {{{POINTS}}}\ninclude: [more.yaml]\n")
    stale = f"# Mine.\nlayers:\n  b: {{{POINTS.replace('point', 'line')}}}\n"
    (more := project.spec.with_name("more.yaml")).write_text(stale)
    before = project.spec.read_bytes()
    assert project.sync() == 0
    assert (project.spec.read_bytes(), more.read_text()) == (before, stale.replace("line", "point"))
