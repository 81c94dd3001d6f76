import pytest

import support
from geocontract.catalog import audit

BEFORE = f"""\
{support.HEAD}# Café 🌍 comes first.
layers:
  a:
    description: "Mine: as I wrote it"   # and spaced it
    file: a.gpkg
    geometry: line
    epsg: 4326 # was checked once
    extent:
      - 0 # west
      - 50.0
      - 1
      - 51
    fields:
      kind: {{description: Été 🌍, type: string, values: [x, gone]}}
      n: {{type: "integer"}}
"""
AFTER = (
    BEFORE.replace("line", "point")
    .replace("4326", "4258")
    .replace("- 0 #", "- 10 #")
    .replace("- 1\n", "- 10\n")
    .replace("- 51", "- 50.01")
    .replace("gone]", 'gone, "NO"]')
    .replace('"integer"', "string")
)
REST = "description: A., geometry: point"
WORLD = "extent: [-180, -90, 180, 90]"


@pytest.mark.parametrize(
    ("mark", "encoding", "newline"),
    [("", "utf-8", "\n"), ("\ufeff", "utf-8", "\r\n"), ("\ufeff", "utf-16-le", "\r\n")],
)
def test_only_the_facts_change(project, mark, encoding, newline):
    def saved(text):
        return (mark + text.replace("\n", newline)).encode(encoding)

    project.points("a.gpkg", {"kind": ["x", "NO"], "n": ["1", "b"], "secret": [1, 2]}, epsg=4258)
    project.points("more/b.fgb", {"n": [1]})
    project.write("")
    project.spec.write_bytes(saved(BEFORE))
    project.spec.chmod(0o640)
    assert project.sync() == 0
    assert project.spec.read_bytes() == saved(AFTER)
    assert project.spec.stat().st_mode & 0o777 == 0o640
    assert "the columns [secret] of a" in project.said.stdout
    assert "the layer more/b.fgb" in project.said.stdout
    assert "the layer a.gpkg" not in project.said.stdout
    assert project.verify() == []
    written = project.spec.stat()
    assert project.sync() == 0
    assert project.spec.stat().st_ino == written.st_ino
    assert list(project.spec.parent.iterdir()) == [project.spec]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("values: [x,]", "values: [x, z,]"),
        (
            "values: &v [\n          x # one\n          ]",
            "values: &v [\n          x, z # one\n          ]",
        ),
        ("values: {x: ex}", 'values: {x: ex, z: ""}'),
        ("values:\n        - x # one", "values:\n        - x # one\n        - z"),
        ("values: &v\n          - x", "values: &v\n          - x\n          - z"),
        ("values:\n          x:", 'values:\n          x:\n          z: ""'),
        (
            "values:\n          x: >\n            ex",
            'values:\n          x: >\n            ex\n          z: ""',
        ),
    ],
)
def test_values_are_added_in_the_style_of_the_list(project, before, after):
    head = f"  a:\n    <<: {{{REST}, epsg: 4326, {WORLD}}}\n    fields:\n      kind:\n        "
    project.points("a.gpkg", {"kind": ["x", "z"]})
    project.write(f"{head}{before}\n        type: string\n")
    assert project.sync() == 0
    assert project.spec.read_text().endswith(f"{head}{after}\n        type: string\n")


def test_a_shared_extent_grows_to_hold_every_layer(project):
    project.store("a.gpkg", ["POINT (1 1)"])
    project.store("b.gpkg", ["POINT (3 4)"])
    layers = (
        f"  a: {{{REST}, epsg: 4326, extent: &e %s}}\n  b: {{{REST}, epsg: 4326, extent: *e}}\n"
    )
    project.write(layers % "[0, 0, 2, 2]")
    assert project.sync() == 0
    assert project.spec.read_text().endswith(layers % "[1, 1, 3, 4]")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"{{{REST}, epsg: *e, {WORLD}}}", f"{{{REST}, epsg: 4258, {WORLD}}}"),
        ("{<<: *a}", "{epsg: 4258, <<: *a}"),
        ("\n    <<: *a", "\n    epsg: 4258\n    <<: *a"),
    ],
)
def test_a_layer_that_borrows_a_fact_gets_its_own(project, before, after):
    project.points("a.gpkg", {"n": [1]})
    project.points("b.gpkg", {"n": [1]}, epsg=4258)
    first = f"  a: &a {{{REST}, epsg: &e 4326, {WORLD}}}\n  b: "
    project.write(first + before)
    assert project.sync() == 0
    assert project.spec.read_text().endswith(first + after)


@pytest.mark.parametrize(("other", "status", "written"), [(4258, 0, 4258), (4326, 1, 4326)])
def test_an_anchor_changes_only_if_that_is_right_for_all(project, other, status, written):
    project.points("a.gpkg", {"n": [1]}, epsg=4258)
    project.points("b.gpkg", {"n": [1]}, epsg=other)
    layers = f"  a: {{{REST}, epsg: &e %s, {WORLD}}}\n  b: {{{REST}, epsg: *e, {WORLD}}}\n"
    project.write(layers % 4326)
    assert project.sync() == status
    assert project.spec.read_text().endswith(layers % written)
    assert ("write 4258 yourself" in project.said.stdout) == bool(status)


def test_a_field_whose_column_is_gone_is_kept_and_reported(project):
    project.points("a.gpkg", {"n": [1]})
    layers = f"  a: {{{REST}, epsg: 4326, {WORLD}, fields: {{gone: {{type: string}}}}}}\n"
    project.write(layers)
    assert project.sync() == 1
    assert "missing-column" in project.said.stdout
    assert project.spec.read_text().endswith(layers)


def test_an_edit_made_during_the_scan_is_not_lost(project, monkeypatch):
    project.points("a.gpkg", {"n": [1]}, epsg=4258)
    project.write(f"  a: {{{REST}, epsg: 4326, {WORLD}}}\n")
    edited = project.spec.read_text() + "# Meanwhile.\n"
    monkeypatch.setattr(audit, "unlisted_layers", lambda *_: project.spec.write_text(edited) * [])
    assert project.sync() == 2
    assert project.spec.read_text() == edited
