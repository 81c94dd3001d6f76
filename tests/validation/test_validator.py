import copy
import json
import pickle

import pytest

import geocontract
import support
from support import cli, faults

HALL = {"type": "Point", "coordinates": [-71.1056, 42.367], "epsg": 4326}
NEAR = {"layer": "hydrants", "region": HALL, "predicate": "dwithin", "radius_m": 200}
MAIL = {"to": ["a@example.com"], "subject": "Hello", "body": "Text"}


def shape(kind, coordinates, epsg=4326):
    return {"type": kind, "coordinates": coordinates, "epsg": epsg}


def ring(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def where(field, op, value):
    return {"where": [{"field": field, "op": op, "value": value}]}


@pytest.mark.parametrize(
    "case", support.cases("boundary.jsonl"), ids=lambda case: str(case["expect"])
)
def test_recorded_verdicts(packages, case):
    done = cli("validate", "--tools", packages(case["spec"]), stdin=json.dumps(case))
    answer, expected = json.loads(done.stdout), case["expect"]
    assert (answer["status"], answer["schema_version"]) == (expected["status"], "1.0.0")
    assert done.exit_code == (expected["status"] != "ok")
    if expected["status"] == "ok":
        assert bool(answer["notes"]) == expected.get("has_note", False)
    else:
        (error,) = answer["errors"]
        assert error["code"] == expected["code"]
        assert error["field"].startswith(expected.get("field", ""))


BLOCK = ring(-71.11, 42.36, -71.1, 42.37)
SWAPPED = [position[::-1] for position in BLOCK[:3]]
CHANGES = [
    ({"region": HALL | {"epsg": 4326.0}}, None, None),
    ({"region": HALL | {"epsg": "4326"}}, "region.epsg", "not_in_enum"),
    ({"region": HALL | {"epsg": True}}, "region.epsg", "not_in_enum"),
    ({"region": HALL | {"crs": 1}}, "region.crs", "unknown_field"),
    ({"region": HALL | {"Point": {"a": None}}}, "region.Point", "unknown_field"),
    ({"region": HALL | {"type": "Circle"}}, "region.type", "not_in_enum"),
    ({"region": HALL | {"type": ["Point"]}}, "region.type", "not_in_enum"),
    ({"region": {"ref": "schools"}}, "region.type", "missing"),
    ({"region": shape("Point", [-71.1])}, "region.coordinates", "bad_length"),
    ({"region": shape("Point", [-71.1, "42"])}, "region.coordinates[1]", "wrong_type"),
    ({"region": shape("Point", [-71.1, True])}, "region.coordinates[1]", "wrong_type"),
    ({"region": shape("Point", (-71.1, 42.4))}, "region.coordinates", "wrong_type"),
    ({"region": shape("Point", "[-71.1, 42.4]")}, "region.coordinates", "stringified"),
    ({"region": shape("Point", [288.9, 42.367])}, "region", "invalid_geometry"),
    ({"region": shape("Point", [1e30, 1e30], 2249)}, "region", "invalid_geometry"),
    ({"region": shape("Point", [2957494, 761210], 2249)}, "region", "swapped_axes"),
    ({"region": shape("Point", [761210, 2957494], 26986)}, "region", "wrong_frame"),
    ({"region": shape("LineString", [[-71.1, 42.36]] * 2)}, "region", "invalid_geometry"),
    ({"region": shape("Polygon", [[*BLOCK[:2], *BLOCK[1:]]])}, None, None),
    ({"region": shape("Polygon", [[p[::-1] for p in BLOCK]])}, "region", "swapped_axes"),
    ({"region": shape("Polygon", [BLOCK[:3]])}, "region.coordinates[0]", "invalid_geometry"),
    (
        {"region": shape("Polygon", [BLOCK, ring(-72, 42, -71.9, 42.1)])},
        "region",
        "invalid_geometry",
    ),
    ({"region": shape("Polygon", [SWAPPED])}, "region", "swapped_axes"),
    ({"region": shape("MultiPolygon", [[SWAPPED]])}, "region", "swapped_axes"),
    ({"region": shape("Polygon", [BLOCK[:3]], 2249)}, "region", "wrong_frame"),
    ({"region": shape("Polygon", [SWAPPED, [["x"]]])}, "region.coordinates[0]", "invalid_geometry"),
    ({"region": shape("Polygon", [SWAPPED, []])}, "region.coordinates[0]", "invalid_geometry"),
    ({"region": shape("Polygon", BLOCK)}, "region.coordinates", "wrong_type"),
    ({"region": shape("Polygon", [[BLOCK]])}, "region.coordinates", "wrong_type"),
    ({"region": shape("MultiPolygon", [[BLOCK], [BLOCK]])}, "region", "invalid_geometry"),
    (
        {"region": shape("Polygon", [[[str(x), y] for x, y in BLOCK]])},
        "region.coordinates[0][0][0]",
        "wrong_type",
    ),
    ({"region": shape("Polygon", [BLOCK * 2001])}, "region.coordinates", "bad_length"),
    ({"region": shape("Polygon", [ring(-180, -90, 180, 90)])}, None, None),
    ({"region": shape("LineString", [[-90, 0], [90, 0]])}, "region", "invalid_geometry"),
    ({"region": {"type": "Reference", "ref": "region:nowhere"}}, "region.ref", "unknown_ref"),
    ({"region": {"type": "Reference", "ref": "schools:"}}, "region.ref", "unknown_ref"),
    ({"region": {"type": "Reference", "ref": "schools:a:b"}}, None, None),
    ({"region": {"type": "Reference", "ref": "schools:\0"}}, "region.ref", "bad_format"),
    ({"among_ref": "schools"}, "among_ref", "unknown_ref"),
    ({"among_ref": "region:city_hall"}, "among_ref", "unknown_ref"),
    ({"radius_m": float("nan")}, "radius_m", "wrong_type"),
    ({"radius_m": float("inf")}, "radius_m", "out_of_range"),
    ({"radius_m": 10**400}, "radius_m", "out_of_range"),
    ({"limit": 1e2}, None, None),
    ({"limit": True}, "limit", "wrong_type"),
    ({"limit": 1e30}, "limit", "out_of_range"),
    ({"layer": None}, "layer", "not_in_enum"),
    ({"": 1}, '""', "unknown_field"),
    ({"where": "[]"}, "where", "stringified"),
    ({"where": [1] * 9}, "where", "bad_length"),
    ({"where": [{"field": "tag", "op": "eq"}]}, "where[0].value", "missing"),
    (where("tag", "like", "x"), "where[0].op", "not_in_enum"),
    (where("tag", "eq", 6001), "where[0].value", "wrong_type"),
    (where("tag", "eq", None), "where[0].value", "wrong_type"),
    (where("tag", "eq", ["a"]), "where[0].value", "wrong_type"),
    (where("tag", "eq", "\ud800"), "where[0].value", "bad_format"),
    (where("tag", "eq", "x" * 513), "where[0].value", "bad_length"),
    (where("tag", "in", "a"), "where[0].value", "wrong_type"),
    (where("tag", "in", '["a"]'), "where[0].value", "stringified"),
    (where("tag", "in", []), "where[0].value", "bad_length"),
    (where("tag", "is_null", "true"), "where[0].value", "wrong_type"),
    (where("status", "in", ["ACT", 3]), "where[0].value[1]", "not_in_enum"),
    (where("status", "eq", None), "where[0].value", "not_in_enum"),
    (where("status", "matches", "a"), None, None),
    (where("status", "matches", "m\u0131t"), None, None),
    (where("status", "matches", "active"), "where[0].value", "not_in_enum"),
    (where("status", "matches", 1), "where[0].value", "wrong_type"),
    (where("status", "eq", "x" * 513), "where[0].value", "not_in_enum"),
    (where("tag", "eq", []), "where[0].value", "wrong_type"),
    (where("tag", "in", ["a", "x" * 513]), "where[0].value[1]", "bad_length"),
    (where("tag", "in", ["a"] * 129), "where[0].value", "bad_length"),
    (where("flow_gpm", "in", [1, float("inf")]), "where[0].value[1]", "out_of_range"),
    (where("object_id", "eq", 5.0), None, None),
    (where("object_id", "eq", 5.5), "where[0].value", "wrong_type"),
    (where("object_id", "eq", 2**63), "where[0].value", "out_of_range"),
    (where("flow_gpm", "gt", True), "where[0].value", "wrong_type"),
    (where("flow_gpm", "matches", "1"), "where[0].op", "not_in_enum"),
    (where("installed", "lt", "2023-02-29"), "where[0].value", "bad_format"),
    (where("installed", "lt", "19500101"), "where[0].value", "bad_format"),
    (where("area_m2", "gt", 1), "where[0].field", "not_in_enum"),
]


@pytest.mark.parametrize(("change", "field", "code"), CHANGES, ids=range(len(CHANGES)))
def test_one_change_to_a_good_call(toolsets, change, field, code):
    arguments = NEAR | change
    before = repr(arguments)
    assert faults(toolsets("cambridge"), "spatial_query", arguments) == (
        {field: code} if code else {}
    )
    assert repr(arguments) == before


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("", "malformed_json"),
        (b"\xff{}", "malformed_json"),
        ('{"layer": "\\ud800"}', "malformed_json"),
        ("{} {}", "malformed_json"),
        ({1: 2}, "malformed_json"),
        ("[]", "wrong_type"),
        (None, "wrong_type"),
        (json.dumps(json.dumps(NEAR)), "stringified"),
        ("[" * 9999, "too_large"),
        ({"a": "é" * 600_000}, "too_large"),
    ],
    ids=range(10),
)
def test_a_fault_of_the_whole_call(toolsets, arguments, code):
    assert faults(toolsets("cambridge"), "spatial_query", arguments) == {"arguments": code}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (
            {"where": [{"field": "tag", "op": "is_null"}]},
            "This is required. Give true or false.",
        ),
        (
            where("flow_gpm", "in", []),
            "Got 0 items. Give an array of 1 to 128 items, each a number",
        ),
        (where("object_id", "eq", 2**63), f"Give an integer, {1 - 2**63} to {2**63 - 1}."),
        (where("object_id", "eq", 10**400), f"Give an integer, {1 - 2**63} to {2**63 - 1}."),
        (where("flow_gpm", "gt", 10**400), "Keep it between -1e307 and 1e307. Give a number"),
        (where("status", "eq", "Active"), "That is the meaning of ACT. Give ACT (active), ABN"),
        (
            where("status", "matches", "fire"),
            "matches reads the codes of status, and none holds this text. Use eq or in with ACT (",
        ),
        (
            {"region": shape("Polygon", BLOCK)},
            "These arrays are nested 2 deep, but a Polygon needs 3. Give [[[x, y], ...], ...].",
        ),
        ({"region": shape("Point", [-71.1])}, "Got 1 item. Give an array of 2 to 3 items"),
        ({"region": shape("Polygon", [])}, "Got 0 items. Give an array of at least 1 item, each"),
    ],
    ids=range(10),
)
def test_a_message_says_what_this_very_place_takes(toolsets, change, said):
    with pytest.raises(geocontract.ArgumentRejected) as raised:
        toolsets("cambridge").validate("spatial_query", NEAR | change)
    (error,) = raised.value.errors
    assert error["message"].startswith(said)


def test_an_authors_array_is_no_geometry_whatever_its_name(tmp_path):
    array = "{type: array, max_items: 2, items: {type: boolean}}"
    spec = f"tools: {{draw: {{parameters: {{ring: {array}, coordinates: {array}}}}}}}"
    toolset = support.load(support.generate(support.HEAD + spec, tmp_path / "generated"))
    assert faults(toolset, "draw", {"ring": [True, True, False], "coordinates": [[1]]}) == {
        "ring": "bad_length",
        "coordinates[0]": "wrong_type",
    }


def test_every_bad_field_is_listed_whichever_check_finds_it(toolsets):
    swapped = shape("Point", [42.367, -71.1056])
    arguments = {"layer": "hydrants", "region": swapped, "predicate": "dwithin", "limit": 0}
    assert faults(toolsets("cambridge"), "spatial_query", arguments | where("zip", "eq", "x")) == {
        "limit": "out_of_range",
        "radius_m": "rule",
        "where[0].field": "not_in_enum",
        "region": "swapped_axes",
    }


def test_a_rejection_is_short_whatever_was_sent(toolsets):
    arguments = {f"{n}{'k' * 9000}": "v" * 9000 for n in range(40)} | {"layer": "x" * 9000}
    with pytest.raises(geocontract.ArgumentRejected) as raised:
        toolsets("cambridge").validate("find_features", arguments)
    assert len(raised.value.errors) == 10
    assert len(str(raised.value)) < 3000
    assert pickle.loads(pickle.dumps(raised.value)).errors == raised.value.errors


def test_a_valid_call_is_typed_stamped_and_apart_from_the_callers_object(toolsets):
    arguments = copy.deepcopy(NEAR) | {"limit": 25.0}
    call = toolsets("cambridge").validate("spatial_query", arguments)
    arguments["region"]["coordinates"][0] = 0
    assert (call.tool, call.schema_version, call.notes) == ("spatial_query", "1.0.0", [])
    assert (repr(call.arguments.limit), call.arguments.offset) == ("25", 0)
    assert call.arguments.region.coordinates == HALL["coordinates"]


def test_on_a_layer_that_spans_the_world_only_an_impossible_position_is_rejected(toolsets):
    def ask(*position):
        return {"layer": "places", "predicate": "nearest", "region": shape("Point", [*position])}

    assert faults(toolsets("world"), "spatial_query", ask(-33.9, 151.2)) == {
        "region": "swapped_axes"
    }
    (note,) = toolsets("world").validate("spatial_query", ask(10, 88)).notes
    assert note["code"] == "outside_extent"
    whole = ask() | {"region": shape("Polygon", [ring(-180, -90, 180, 90)]), "predicate": "within"}
    assert faults(toolsets("world"), "spatial_query", whole) == {}


def test_rules_and_geometry_of_the_applications_own_tools(toolsets):
    backoffice, area = toolsets("backoffice"), shape("Polygon", [ring(-3.2, 55.9, -3.1, 56)])
    depot = {"depot": {"code": "EDI"}, "area": area}

    def of(**change):
        return faults(backoffice, "set_delivery_area", depot | change)

    assert of(buffer_m=0) == {}
    assert of(buffer_m=-1) == {"simplify_tolerance_m": "rule"}
    assert of(depot={"code": "EDI", "x": 1}) == {"depot.x": "unknown_field"}
    assert of(area=HALL) == {"area.type": "not_in_enum"}
    assert of(area=shape("Polygon", [ring(325e3, 673e3, 326e3, 674e3)])) == {
        "area": "invalid_geometry"
    }
    assert faults(backoffice, "send_email", {"to": MAIL["to"], "subject": "x"}) == {"body": "rule"}
    assert faults(backoffice, "send_email", MAIL | {"priority": True}) == {
        "priority": "not_in_enum"
    }
    assert faults(backoffice, "search_orders", {"customer_id": "c-1\n"}) == {
        "customer_id": "bad_format"
    }


@pytest.mark.parametrize(
    ("key", "good", "bad"),
    [
        ("a", "2024-02-29", "2024-2-9"),
        ("b", "2024-01-01T10:00:00.5+02:00", "2024-01-01T10:00:00"),
        ("c", "23:59:59Z", "24:00:01Z"),
        ("d", "P1DT2H", "PT"),
        ("e", "a.b+c@mail.example.com", "a@example.com, b@example.com"),
        ("f", "a-b.example", "-a.example"),
        ("g", "192.0.2.255", "192.0.2.256"),
        ("h", "2001:db8::2", "2001:::2"),
        ("i", "urn:isbn:1", "/relative"),
        ("j", "5F0C1F0E-8D4B-4C57-9A3E-2B6F0D7A9C11", "5f0c1f0e8d4b4c579a3e2b6f0d7a9c11"),
    ],
)
def test_formats(packages, toolsets, key, good, bad):
    example = json.loads((packages("awkward") / "examples/formats.json").read_text())["arguments"]
    assert (
        getattr(toolsets("awkward").validate("formats", example | {key: good}).arguments, key)
        == good
    )
    for wrong in (bad, good + "\n"):
        assert faults(toolsets("awkward"), "formats", example | {key: wrong}) == {key: "bad_format"}


def test_a_field_of_one_other_layer_is_traced_to_it(toolsets):
    call = {"layer": "buildings", "where": [{"field": "class", "op": "eq", "value": "main"}]}
    with pytest.raises(geocontract.ArgumentRejected, match="The layer roads has it"):
        toolsets("demo").validate("find_features", call)
