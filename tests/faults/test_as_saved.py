"""Specs, call lines and GeoJSON layers give the same answers however they were saved."""

import json

import pytest

from support import HEAD, cli

SPEC = f"""{HEAD}providers: [mcp]
layers:
  cafes:
    description: >
      Cafés of Zürich,
      with their seats.
    file: Cafés à Zürich.geojson
    geometry: point
    epsg: 4326
    extent: [8.4, 47.3, 8.7, 47.5]
    fields:
      name: {{type: string}}
      seats: {{type: integer, column: Sitzplätze}}
"""
ROWS = [("Café Zürich", 12, [8.54, 47.37]), ("茶屋 ☕", 30, [8.545, 47.368])]
LAYER = {
    "type": "FeatureCollection",
    "features": [
        {
            "type": "Feature",
            "properties": {"name": name, "Sitzplätze": seats},
            "geometry": {"type": "Point", "coordinates": position},
        }
        for name, seats, position in ROWS
    ],
}
GEOJSON = json.dumps(LAYER, indent=1, ensure_ascii=False) + "\n"
CALLS = [
    json.dumps({"tool": "find_features", "arguments": arguments}, ensure_ascii=False) + "\n"
    for name, _, _ in ROWS
    for arguments in [{"layer": "cafes", "where": [{"field": "name", "op": "eq", "value": name}]}]
]
EXPECTED = [
    [{"ref": f"cafes:{n}", "name": name, "seats": seats, "longitude": x, "latitude": y}]
    for n, (name, seats, (x, y)) in enumerate(ROWS)
]

WAYS = {
    "clean": lambda text: text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "no last line end": lambda text: text.rstrip().encode(),
    "blank lines around": lambda text: f"\n\n{text}\n  \n".encode(),
}


def project(root, save=str.encode):
    (folder := root / "Mes données (2)").mkdir()
    (folder / "outils géo.yaml").write_bytes(save(SPEC))
    (folder / "Cafés à Zürich.geojson").write_bytes(save(GEOJSON))
    generated = cli("generate", folder / "outils géo.yaml", "--out", folder / "outils générés")
    assert generated.exit_code == 0, generated.stderr
    return folder


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return project(tmp_path_factory.mktemp("clean"))


def answers(folder, sent, data=None):
    ran = cli("call", "--tools", folder / "outils générés", "--data", data or folder, stdin=sent)
    return [json.loads(line) for line in ran.stdout_bytes.splitlines()]


def features(*arguments):
    return [answer.get("features", answer) for answer in answers(*arguments)]


@pytest.mark.parametrize("way", WAYS)
def test_all_three_saved_in_one_way(tmp_path, clean, way):
    folder = project(tmp_path, WAYS[way])
    assert features(folder, WAYS[way]("".join(CALLS))) == EXPECTED
    same = cli("generate", folder / "outils géo.yaml", "--out", clean / "outils générés", "--check")
    assert same.exit_code == 0, same.stdout


def test_files_of_calls_that_were_joined(clean):
    assert features(clean, b"".join(map(WAYS["BOM and CRLF"], CALLS))) == EXPECTED


def test_a_line_that_is_not_utf8_spoils_no_other(clean):
    refusal, following = answers(clean, CALLS[0].encode("cp1252") + CALLS[1].encode())
    assert [error["code"] for error in refusal["errors"]] == ["malformed_json"]
    assert "UTF-8" in refusal["errors"][0]["message"]
    assert following["features"] == EXPECTED[1]


def test_calls_in_utf16_are_refused_with_the_cure(clean):
    refusal = answers(clean, "".join(CALLS).encode("utf-16"))[0]
    assert "UTF-8" in refusal["errors"][0]["message"]


@pytest.mark.parametrize(
    "layer",
    [
        LAYER,
        LAYER | {"crs": {"type": "name", "properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}},
        dict(reversed(LAYER.items())) | {"name": "another name"},
        json.loads(GEOJSON.replace("47.37\n", "47.37, 408.0\n")),
    ],
    ids=["escaped on one line", "with a crs", "keys in another order", "with a height"],
)
def test_geojson_as_other_programs_write_it(clean, tmp_path, layer):
    (tmp_path / "Cafés à Zürich.geojson").write_text(json.dumps(layer))
    assert features(clean, "".join(CALLS).encode(), tmp_path) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_geojson_in_another_encoding_is_never_misread(clean, tmp_path, encoding):
    (tmp_path / "Cafés à Zürich.geojson").write_bytes(GEOJSON.encode(encoding, "replace"))
    (answer,) = answers(clean, CALLS[0].encode(), tmp_path)
    assert (answer["status"], "UTF-8" in answer["message"]) == ("failed", True), answer
