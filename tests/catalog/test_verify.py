import pytest

LAYER = """\
  a:
    description: A.
    file: a.gpkg
    geometry: point
    epsg: 4326
    extent: [9, 49, 11, 51]
    id: code
    fields:
      kind: {type: string, values: [x, y, unused]}
      floors: {type: integer}
      built: {type: date}
"""
FILE, GEOMETRY, EPSG, EXTENT, ID, _, KIND, FLOORS, BUILT = range(7, 16)
SHAPES = ["POINT (10 50)", "POINT (11 51)"]
COLUMNS = {
    "code": ["p", "q"],
    "kind": ["x", ""],
    "floors": [1.0, 2.0],
    "built": ["2020-01-31", ""],
}


@pytest.mark.parametrize(
    ("change", "expected", "words"),
    [
        ({}, [], "matches the data"),
        ({"epsg": 4258}, [(EPSG, "frame-differs")], "is in EPSG:4258"),
        ({"epsg": None}, [], "matches the data"),
        (
            {"epsg": None, "shapes": ["POINT (50 10)"] * 2},
            [(EXTENT, "no-frame"), (EXTENT, "stale-extent")],
            "x and y swapped",
        ),
        ({"shapes": ["POINT (10 95)", None]}, [(EPSG, "impossible-position")], "1 row"),
        ({"shapes": ["POINT (12 50)", SHAPES[0]]}, [(EXTENT, "stale-extent")], "[10, 50, 12, 50]"),
        ({"shapes": ["LINESTRING (9 50, 10 50)"] * 2}, [(GEOMETRY, "geometry-differs")], "lines"),
        (
            {"shapes": ["LINESTRING (9 50, 10 50)", SHAPES[0]]},
            [(GEOMETRY, "mixed-geometry")],
            "mix",
        ),
        ({"code": ["p", "p"]}, [(ID, "repeated-ids")], "(p)"),
        ({"code": ["p", None]}, [(ID, "null-ids")], "1 row"),
        ({"kind": ["x", "NO"]}, [(KIND, "new-values")], "NO"),
        ({"kind": None, "Kind": ["x", "x"]}, [(KIND, "missing-column")], "`column: Kind`"),
        ({"floors": ["1", "2"]}, [], "matches the data"),
        ({"floors": ["1", "two"]}, [(FLOORS, "type-differs")], "(two; first in the row with f"),
        ({"floors": [True, False]}, [(FLOORS, "type-differs")], "its column is Integer"),
        ({"floors": [1.5, 2]}, [(FLOORS, "type-differs")], "1.5"),
        ({"built": ["01/02/2020", None]}, [(BUILT, "type-differs")], "01/02/2020"),
        ({"file": "b.gpkg"}, [(FILE, "unreadable")], "a.gpkg"),
    ],
)
def test_each_finding_has_its_place(project, change, expected, words):
    project.write(LAYER)
    given = {"file": "a.gpkg", "shapes": SHAPES, "epsg": 4326} | COLUMNS | change
    file, shapes, epsg = given.pop("file"), given.pop("shapes"), given.pop("epsg")
    project.store(file, shapes, {name: v for name, v in given.items() if v}, epsg=epsg)
    assert project.verify() == expected
    assert words in project.said.stdout


def test_a_missing_layer_of_a_file_names_the_others(project):
    project.write(LAYER)
    for name in ("b", "c"):
        project.store("a.gpkg", SHAPES, layer=name)
    assert project.verify() == [(FILE, "unreadable")]
    assert "set `file_layer` to b or c" in project.said.stdout


def test_the_feature_id_may_be_named(project):
    project.write(LAYER.replace("id: code", "id: fid"))
    project.store("a.gpkg", SHAPES, COLUMNS)
    assert project.verify() == []


def test_a_faulty_spec_is_unusable(project):
    project.write(LAYER.replace("epsg", "espg"))
    assert project.sync() == 2
    assert "unknown-key" in project.said.stderr
