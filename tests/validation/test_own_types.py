"""Named types, unions, null, maps, boxes, regions and refs in the application's own tools."""

import json
import random

import pytest

import geocontract
import instances
import support
from support import HEAD, faults

PERSON = {"name": "Ada", "phone": "1"}
BOX = {"west": -3.2, "south": 55.94, "east": -3.18, "north": 55.96}
POINT = {"type": "Point", "coordinates": [-3.19, 55.95], "epsg": 4326}
GOOD = {
    "book": {"site": "parcels:5", "contact": PERSON, "backup": None},
    "notify": {"area": POINT},
    "shapes": {"action": {"kind": "move", "steps": 2}},
    "store": {"value": 1},
}


def reference(ref):
    return {"type": "Reference", "ref": ref}


def box(west, south, east, north):
    return {"west": west, "south": south, "east": east, "north": north}


CHANGES = [
    ("book", {}, {}),
    ("book", {"site": BOX, "backup": PERSON, "tags": {"a": "b"}}, {}),
    ("book", {"site": "parcels"}, {"site": "unknown_ref"}),
    ("book", {"site": box(179, 0, -179, 1)}, {}),
    ("book", {"site": "hydrants:1"}, {"site": "unknown_ref"}),
    ("book", {"site": "region:harbour"}, {"site": "unknown_ref"}),
    ("book", {"site": 5}, {"site": "wrong_type"}),
    ("book", {"site": BOX | {"north": 95}}, {"site.north": "out_of_range"}),
    ("book", {"site": BOX | {"west": "1"}}, {"site.west": "wrong_type"}),
    ("book", {"site": BOX | {"south": 55.97}}, {"site": "invalid_geometry"}),
    ("book", {"site": box(55.94, -3.2, 55.96, -3.18)}, {"site": "swapped_axes"}),
    ("book", {"site": box(325e3, 673e3, 326e3, 674e3)}, {"site": "wrong_frame"}),
    ("book", {"contact": None}, {"contact": "wrong_type"}),
    ("book", {"contact": {"name": "Ada"}}, {"contact.email": "rule"}),
    ("book", {"contact": {"name": 1}}, {"contact.name": "wrong_type", "contact.email": "rule"}),
    ("book", {"backup": PERSON | {"email": "a@example.com"}}, {"backup.email": "rule"}),
    ("book", {"tags": None}, {"tags": "wrong_type"}),
    ("book", {"tags": {"a": "x" * 9}}, {"tags.a": "bad_length"}),
    ("book", {"tags": dict.fromkeys("abcd", "")}, {"tags": "bad_length"}),
    ("book", {"tags": '{"a": "b"}'}, {"tags": "stringified"}),
    ("notify", {"area": reference("region:harbour"), "also": [BOX, POINT]}, {}),
    ("notify", {"area": reference("lakes")}, {"area.ref": "unknown_ref"}),
    ("notify", {"area": POINT | {"coordinates": [55.95, -3.19]}}, {"area": "swapped_axes"}),
    ("notify", {"area": POINT | {"epsg": 27700}}, {"area": "wrong_frame"}),
    ("notify", {"also": [BOX, reference("lakes")]}, {"also[1].ref": "unknown_ref"}),
    ("notify", {"also": [{"west": 1}]}, {f"also[0].{s}": "missing" for s in list(BOX)[1:]}),
    ("notify", {"also": [POINT | {"epsg": 1}]}, {"also[0].epsg": "not_in_enum"}),
    ("notify", {"also": [{"type": "Circle"}]}, {"also[0].type": "not_in_enum"}),
    ("notify", {"also": [{"type": "Point"}] * 3}, {"also": "bad_length"}),
    ("notify", {"about": "a burst pipe", "asset": "hydrants:1"}, {}),
    ("notify", {"about": "x" * 31}, {"about": "unknown_ref"}),
    ("notify", {"asset": "lakes:1"}, {"asset": "unknown_ref"}),
    ("notify", {"sample": 0}, {"sample": "out_of_range"}),
    ("notify", {"sample": 1e-9, "level": None, "until": None}, {}),
    ("notify", {"level": "none"}, {"level": "not_in_enum"}),
    (
        "shapes",
        {"action": {"kind": "say", "steps": 2}},
        {"action.text": "missing", "action.steps": "unknown_field"},
    ),
    ("shapes", {"action": {"kind": "sing", "text": "a"}}, {"action.kind": "not_in_enum"}),
    (
        "shapes",
        {"action": {"kind": "move", "steps": 2, "fast": None}},
        {"action.fast": "wrong_type"},
    ),
    ("shapes", {"count": [3.0, None]}, {}),
    ("shapes", {"count": [4]}, {"count[0]": "out_of_range"}),
    ("shapes", {"count": 1.5}, {"count": "not_in_enum"}),
    ("store", {"value": None, "extra": {"a": [None, {"b": 1.5}]}, "_class": True}, {}),
    ("store", {"value": [{"a": "\0"}]}, {"value[0].a": "bad_format"}),
    ("store", {"value": float("inf")}, {"value": "out_of_range"}),
    ("store", {"counts": {"a": True}}, {"counts.a": "not_in_enum"}),
    ("store", {"field_class": True}, {"field_class": "unknown_field"}),
]


@pytest.mark.parametrize(("tool", "change", "expected"), CHANGES, ids=range(len(CHANGES)))
def test_one_change_to_a_good_call(toolsets, tool, change, expected):
    assert faults(toolsets("wide"), tool, GOOD[tool] | change) == expected


def test_a_nullable_parameter_is_still_required(toolsets):
    assert faults(toolsets("wide"), "book", {"site": BOX, "contact": PERSON}) == {
        "backup": "missing"
    }


def test_a_wrong_tag_is_told_every_tag(toolsets):
    with pytest.raises(geocontract.ArgumentRejected, match="move or say"):
        toolsets("wide").validate("shapes", {"action": {"kind": "sing", "text": "a"}})


def test_a_rejection_lists_every_option(toolsets):
    with pytest.raises(geocontract.ArgumentRejected) as raised:
        toolsets("wide").validate("book", GOOD["book"] | {"site": 5})
    said = "Got a number. Give a ref of parcels; or an object with west, south, east and north."
    assert raised.value.errors[0]["message"] == said


@pytest.mark.parametrize(("sent", "kept"), [(True, "True"), (1.0, "1"), (2.5, "2.5")])
def test_a_value_keeps_the_type_of_its_option(toolsets, sent, kept):
    call = toolsets("wide").validate("shapes", GOOD["shapes"] | {"count": sent})
    assert repr(call.arguments.count) == kept


def test_one_type_is_one_class(toolsets):
    booking = toolsets("wide").validate("book", GOOD["book"] | {"backup": PERSON}).arguments
    assert type(booking.contact) is type(booking.backup)
    assert type(booking.contact).__name__ == "Contact"


def test_strings_inside_a_union_or_map_are_parsed_on_request(toolsets):
    sent = GOOD["notify"] | {"also": json.dumps([json.dumps(BOX)]), "about": "[1]"}
    call = toolsets("wide").validate("notify", sent, decode_stringified=True)
    assert (call.arguments.also[0].west, call.arguments.about) == (-3.2, "[1]")


@pytest.mark.parametrize("tool", GOOD)
def test_the_validator_and_the_schema_agree(packages, toolsets, tool):
    schema = json.loads((packages("wide") / f"schemas/{tool}.json").read_text())
    judge, verdicts = instances.judge(schema), set()
    beyond_schema = {"rule", "unknown_ref", "invalid_geometry", "swapped_axes", "wrong_frame"}
    for call in instances.around(schema, random.Random(1), 300):
        codes = set(faults(toolsets("wide"), tool, json.dumps(call)).values())
        assert codes <= beyond_schema if judge(call) else codes, call
        verdicts.add(judge(call))
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("head", "code"),
    [
        (HEAD + "extent: [-3.3, 55.9, -3.1, 56]\n", "swapped_axes"),
        (HEAD.replace("format: 1", "format: 2"), "swapped_axes"),
        (HEAD.replace("format: 1", "format: 2") + "extent: [55, -4, 56, -3]\n", None),
    ],
)
def test_what_a_shape_is_checked_against(tmp_path, head, code):
    spec = """
layers:
  far: {description: d, geometry: point, epsg: 4326, extent: [50, -20, 51, -19]}
  town: {description: d, geometry: point, epsg: 4326, extent: [-3.3, 55.9, -3.1, 56]}
tools: {t: {parameters: {at: {type: geometry}}}}
providers: [mcp]
"""
    toolset = support.load(support.generate(head + spec, tmp_path / "generated"))
    found = faults(toolset, "t", {"at": POINT | {"coordinates": [55.95, -3.19]}})
    assert found == ({"at": code} if code else {})


def test_a_possible_position_in_degrees_is_never_in_the_wrong_crs(tmp_path):
    # In Web Mercator, these numbers lie a few metres from (0, 0).
    gulf = "layers: {gulf: {description: d, geometry: point, epsg: 3857, extent: [-1, -1, 1, 1]}}"
    toolset = support.load(support.generate(HEAD + gulf, tmp_path / "generated"))
    call = {"layer": "gulf", "predicate": "nearest", "region": POINT}
    assert [n["code"] for n in toolset.validate("spatial_query", call).notes] == ["outside_extent"]
