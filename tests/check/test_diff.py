"""`diff`: each rule, the version that is due, and the promise about `breaking`."""

import copy
import json
import random
import subprocess
from functools import lru_cache
from itertools import product

import pytest

from geocontract import ArgumentRejected
from geocontract.check.diff import surfaces
from geocontract.check.rules import RULES, SEVERITIES
from geocontract.emit.generate import Draft
from geocontract.emit.templates import Templates
from geocontract.spec import layer_syntax, service_syntax, syntax
from geocontract.spec.diagnostics import SpecError
from geocontract.spec.resolve import resolve
from geocontract.spec.storage import Disk
from support import cli, files_of, spec_text

GONE = object()
POINT = {"type": "Point", "coordinates": [10.1, 50.1], "epsg": 4326}
HALF_WAY = [[-90, 0], [90, 0]]
LAYER = {"description": "Wells.", "geometry": "point", "epsg": 4326, "extent": [10, 50, 11, 51]}
OPTIONAL = {"type": "boolean", "omitted": "off"}
JOIN = {"key": "k", "column": "part"}
SHARE = {"type": "number", "min": 0, "max": 1}
LETTER = {"type": "string", "values": ["a", "b"]}
PAIR = {"type": "object", "parameters": {"x": OPTIONAL, "y": OPTIONAL}}
BASE = {
    "format": 2,
    "name": "test",
    "version": "1.2.3",
    "bounds": {"limit": {"min": 1, "max": 9, "default": 5}},
    "frames": [4326, 3857],
    "predicates": ["within", "dwithin", "nearest"],
    "providers": ["mcp", "anthropic"],
    "units": {"custom": {"gpm": "gallons a minute", "spare": "spares"}},
    "constants": {"few": 3},
    "types": {"pair": PAIR},
    "regions": {"home": {"geometry": POINT}},
    "layers": {
        "wells": LAYER
        | {
            "joins": {"parts": JOIN},
            "fields": {
                "kind": {"type": "string", "values": ["a", "b"]},
                "rank": {"type": "integer", "nulls": ["a", "b"]},
                "seen": {"type": "date"},
                "state": {"type": "string", "values": {"A": "dry", "B": "wet", "C": None}},
                "flow_gpm": {"type": "number", "unit": "gpm"},
                "depth": {"type": "integer", "values": {"1": "< 1.5 m"}},
            },
        },
        "parks": LAYER | {"geometry": "polygon", "fields": {"rank": {"type": "number"}}},
        "pumps": LAYER | {"fields": {"no": {"type": "string"}}},
        "visits": {
            "description": "Visits.",
            "joins": {"parts": JOIN},
            "located_by": {"layer": "pumps", "column": "pump"},
        },
    },
    "services": {"router": {"url": {"env": "A"}}, "other": {"url": {"env": "B"}}},
    "tools": {
        "route": {
            "http": {"service": "router", "method": "POST"},
            "returns": {"type": "integer"},
        },
        "near": {"operation": "query"},
        "total": {"operation": "summarise", "omit": ["limit"]},
        "act": {
            "ignore": ["unit-in-name"],
            "parameters": {
                "kind": {"type": "string", "values": ["a", "b", "c"], "default": "a"},
                "n": {"type": "integer", "min": 0, "max": 4, "unit": "m"},
                "text": {"type": "string", "max_length": 3, "omitted": "none"},
                "tags": {
                    "type": "array",
                    "max_items": 2,
                    "omitted": "none",
                    "items": {"type": "object", "parameters": {"on": OPTIONAL}},
                },
                "flag": OPTIONAL,
            },
            "rules": [{"when": {"kind": "b", "n": {"gt": 2}}, "require": "text"}],
        },
        "ask": {
            "sql": "one.sql",
            "ignore": ["unit-in-name"],
            "returns": {"columns": {"n": {"type": "integer"}}},
        },
        "book": {
            "description": "Takes {few} days.",
            "ignore": ["unbounded"],
            "parameters": {
                "site": {"omitted": "none", "one_of": [{"type": "ref"}, {"type": "bbox"}]},
                "size": {"omitted": "none", "one_of": [SHARE, {"type": "boolean"}, LETTER]},
                "who": {"type": "pair", "omitted": "nobody"},
                "tags": {"type": "map", "max_items": 2, "items": LETTER, "omitted": "none"},
                "area": {"type": "geometry", "omitted": "none"},
            },
            "returns": {"type": "object", "parameters": {"n": {"type": "integer"}}},
        },
    },
}
P = "tools.act.parameters"
B = "tools.book.parameters"
RESULT = "tools.book.returns.parameters"
COLUMNS = "tools.ask.returns.columns"
QUERIES = {"one.sql": b"SELECT 1 AS n", "two.sql": b"SELECT 2 AS n"}
STATE = "layers.wells.fields.state.values"
FLOW = "layers.wells.fields.flow_gpm"
RULE = "tools.act.rules.0"
READING = {"file": "f.csv", "file_layer": "a", "table": "t", "encoding": "cp1252"}
READING |= {"delimiter": ";", "decimal": ",", "header_row": 2, "header_rows": 2}
READING |= {"footer": "Note", "fill_down": "c", "bad_rows": {"c": "x"}, "partial": True}
SOURCES = {
    **READING,
    **{f"joins.parts.{key}": value for key, value in READING.items()},
    "joins.parts.key": "c",
    "joins.parts.column": "c",
    "joins.more": JOIN,
    "label": "kind",
    "skip_rows": {"c": "Total"},
    "fields.rank.flags": ["p"],
    "geometry_column": "g",
    "wkt_column": "w",
    "other_geometries": "skip",
    "fields.rank.from": "parts",
    "fields.rank.nulls": [-1],
    "fields.seen.format": "%d.%m.%Y",
}
KEYS = {"key": "no", "digits": [3], "ignore": "x", "match": "loose"}
REQUESTS = {
    "services.router.url": "https://example.org",
    "services.router.headers": {"A": "b"},
    "services.router.query": {"a": "b"},
    "tools.route.http.service": "other",
    "tools.route.http.method": "GET",
    "tools.route.http.path": "/b",
    "tools.route.http.query": {"a": 1},
    "tools.route.http.body": {"a": 1},
    "tools.route.http.pick": "a",
}
TIGHTER = [
    {f"{B}.site.one_of.0.many": False},
    {f"{B}.size.one_of.0.min": GONE, f"{B}.size.one_of.0.exclusive_min": 0},
    {f"{B}.size.one_of.0.max": GONE, f"{B}.size.one_of.0.exclusive_max": 1},
    {
        f"{B}.size.one_of.0": {"type": "number", "bound": "half"},
        "bounds.half": {"min": 0, "max": 0.5},
    },
    {f"{B}.site.one_of.0.layer": "wells"},
    {f"{B}.tags.max_items": 1},
    {f"{B}.tags.min_items": 1},
    {f"{P}.text.min_length": 1},
    {f"{P}.text.max_length": 2},
    {f"{P}.text.format": "hostname"},
    {"bounds.limit.min": 2, "bounds.limit.max": 8},
]
WORDING = {
    "name": "other",
    "description": "Other.",
    "constants.few": 4,
    "regions.home.description": "Other.",
    "layers.wells.description": "Other.",
    "layers.wells.fields.rank.description": "Other.",
    "tools.book.title": "Other",
    "tools.act.example": {"n": 1},
    f"{P}.n.description": "Other.",
    f"{P}.n.example": 1,
    f"{RESULT}.n.description": "Other.",
    f"{COLUMNS}.n.description": "Other.",
}


def edited(spec, edits):
    spec = json.loads(json.dumps(spec))
    for path, value in edits.items():
        *steps, last = [int(step) if step.isdigit() else step for step in path.split(".")]
        node = spec
        for step in steps:
            node = node[step]
        if value is GONE:
            del node[last]
        else:
            node[last] = copy.deepcopy(value)
    return spec


def resolved(spec):
    return parsed(json.dumps(spec).encode())


def parsed(source):
    return resolve(source, "spec.yaml", checks_examples=False, storage=Disk(QUERIES))


parsed_once = lru_cache(maxsize=4)(parsed)


def changes(*specs):
    return surfaces.compare(*(parsed_once(json.dumps(each).encode()) for each in specs)).findings


# An edit, the rules that it must give and no others, and those that undoing it must give.
CASES = [
    ({"tools.near": GONE}, "tool-removed", "tool-added"),
    ({"tools.near.operation": "find"}, "tool-removed", "tool-removed"),
    ({f"{P}.flag": GONE}, "parameter-removed", "parameter-added"),
    ({"tools.near.omit": ["where"]}, "parameter-removed", "parameter-added"),
    ({f"{P}.new": {"type": "boolean"}}, "parameter-required", "parameter-removed"),
    ({f"{P}.flag.omitted": GONE}, "parameter-required", "parameter-optional"),
    ({f"{P}.n.type": "number"}, "constraint-relaxed", "type-changed"),
    ({f"{P}.n.max": 3}, "constraint-tightened", "constraint-relaxed"),
    ({f"{P}.n.min": 1}, "constraint-tightened", "constraint-relaxed"),
    ({f"{P}.text.pattern": "^a"}, "constraint-tightened", "constraint-relaxed"),
    ({f"{P}.text.values": ["a"]}, "constraint-tightened", "constraint-relaxed"),
    ({f"{P}.n.values": [0, 1, 2, 3, 4]}, "wording-changed", "constraint-relaxed"),
    ({"bounds.vertices": {"max": 9}}, "constraint-tightened", "constraint-relaxed"),
    ({f"{P}.kind.values": ["a", "b"]}, "value-removed", "value-added"),
    ({"frames": [4326]}, "value-removed", "value-added"),
    ({"geometries": ["Point"]}, "value-removed", "value-added"),
    ({"tools.near.layers": ["wells"]}, "value-removed", "value-added"),
    ({"layers.wells.fields.kind.values": ["a"]}, "value-removed", "value-added"),
    ({f"{RULE}.when.n.gt": 1}, "rule-tightened", "rule-changed"),
    ({f"{RULE}.when.n": {"gte": 3}}, "rule-changed", "rule-changed"),
    ({f"{P}.kind.default": "b"}, "default-changed rule-tightened", "default-changed"),
    (
        {f"{P}.new": OPTIONAL, f"{RULE}.at_most_one_of": ["new", "flag"]},
        "parameter-added rule-changed",
        "parameter-removed rule-changed",
    ),
    ({"layers.parks": GONE}, "layer-removed", "layer-added"),
    (
        {"layers.wells.fields.seen": GONE},
        "field-removed parameter-removed",
        "field-added parameter-added",
    ),
    ({"layers.wells.fields.rank.type": "number"}, "constraint-relaxed", "type-changed"),
    ({"regions.home": GONE}, "region-removed", "region-added"),
    ({"regions.home.geometry.coordinates": [10.2, 50.2]}, "region-changed", "region-changed"),
    (
        {"regions.home.geometry": {"type": "LineString", "coordinates": HALF_WAY, "epsg": 4326}},
        "region-removed region-changed",
        "region-changed",
    ),
    ({"layers.wells.extent": [10, 50, 20, 51]}, "extent-changed", "extent-moved"),
    ({"providers": ["mcp"]}, "provider-removed", "provider-added"),
    ({"bounds.limit.default": 6, "tools.near": GONE}, "default-changed tool-removed", None),
    ({f"{P}.text.omitted": "all"}, "default-changed", "default-changed"),
    ({f"{P}.text.omitted": "None."}, "wording-changed", "wording-changed"),
    ({f"{P}.n.unit": "km"}, "unit-changed", "unit-changed"),
    ({"units.area": "ha"}, "unit-changed field-removed field-added", None),
    ({"units.custom.gpm": "grams a minute"}, "unit-changed", "unit-changed"),
    ({"units.custom.m": "miles"}, "unit-changed", "unit-changed"),
    ({"units.custom.spare": "extras"}, "wording-changed", "wording-changed"),
    ({f"{STATE}.A": "wet", f"{STATE}.B": "dry"}, "meaning-changed", "meaning-changed"),
    ({f"{STATE}.A": "not dry"}, "meaning-changed", "meaning-changed"),
    ({f"{STATE}.A": None, f"{STATE}.C": "dry"}, "meaning-changed wording-changed", None),
    ({"layers.wells.fields.depth.values": {"1": "> 1.5 m"}}, "meaning-changed", "meaning-changed"),
    ({f"{STATE}.A": "Dry."}, "wording-changed", "wording-changed"),
    ({f"{STATE}.C": "capped"}, "wording-changed", "wording-changed"),
    ({"tools.act.effect": "write"}, "effect-changed", "effect-changed"),
    ({"layers.wells.id": "no"}, "source-changed", "source-changed"),
    ({"layers.wells.fields.rank.column": "R"}, "source-changed", "source-changed"),
    *(({f"layers.wells.{k}": v}, "source-changed", "source-changed") for k, v in SOURCES.items()),
    ({"layers.wells.epsg": GONE, "layers.wells.crs": "ESRI:102003"}, "source-changed", None),
    ({"layers.wells.epsg": GONE, "layers.wells.crs": "EPSG:4326"}, "", ""),
    ({"layers.wells.x_column": "x", "layers.wells.y_column": "y"}, "source-changed", None),
    ({"layers.wells.lat_lon_column": "location"}, "source-changed", None),
    ({"layers.visits.located_by.layer": "wells"}, "source-changed", "source-changed"),
    ({"layers.visits.located_by.column": "c"}, "source-changed", "source-changed"),
    ({"layers.visits.located_by.from": "parts"}, "source-changed", "source-changed"),
    ({"layers.wells.fields.rank.nulls": ["b", "a"]}, "", ""),
    ({"layers.wells.fields.rank.list_values": False}, "wording-changed", "wording-changed"),
    ({"timezone": "Europe/Oslo"}, "source-changed", "source-changed"),
    ({"format": 1}, "", ""),
    ({f"{FLOW}.additive": False}, "total-refused", "constraint-relaxed"),
    ({f"{FLOW}.weight": "rank"}, "total-refused weight-changed", None),
    ({"layers.wells.separate_by": "seen"}, "total-refused", "constraint-relaxed"),
    (
        {"layers.visits.located_by": GONE, "layers.visits.geometry": "none"},
        "layer-removed source-changed value-removed extent-changed",
        None,
    ),
    *(({f"layers.visits.located_by.{k}": v}, "source-changed", None) for k, v in KEYS.items()),
    *(({path: value}, "request-changed", "request-changed") for path, value in REQUESTS.items()),
    ({"tools.book.open_world": False}, "effect-changed", "effect-changed"),
    ({"tools.book.effect": "write"}, "effect-changed constraint-tightened", None),
    ({"tools.book.deferred": True}, "wording-changed", "wording-changed"),
    ({"tools.book.returns.open": True}, "result-changed", "result-extended"),
    *((edits, "constraint-tightened", "constraint-relaxed") for edits in TIGHTER),
    *(({path: value}, "wording-changed", "wording-changed") for path, value in WORDING.items()),
    ({f"{P}.n.nullable": True}, "value-added", "value-removed"),
    ({f"{B}.size.one_of.1": GONE}, "type-changed", "constraint-relaxed"),
    ({f"{B}.size.one_of.2.values": ["a"]}, "value-removed", "value-added"),
    ({f"{B}.size.one_of": [LETTER, {"type": "boolean"}, SHARE]}, "order-changed", "order-changed"),
    (
        {f"{P}.flag": {"omitted": "off", "one_of": [SHARE, {"type": "boolean"}]}},
        "constraint-relaxed",
        "type-changed",
    ),
    ({f"{P}.flag": {"omitted": "off", "one_of": [{"type": "boolean"}]}}, "", ""),
    ({f"{B}.tags.type": "array"}, "type-changed", "type-changed"),
    (
        {f"{B}.tags.items": {"type": "any"}},
        "constraint-relaxed value-added",
        "type-changed value-removed",
    ),
    ({f"{B}.area.type": "region"}, "value-added", "value-removed"),
    ({f"{B}.area.geometries": ["Point"]}, "value-removed", "value-added"),
    ({f"{B}.who": PAIR | {"omitted": "nobody"}}, "", ""),
    ({"types.pair.rules": [{"at_most_one_of": ["x", "y"]}]}, "rule-tightened", "rule-changed"),
    ({f"{RULE}.forbid": "flag"}, "rule-tightened", "rule-changed"),
    ({f"{RULE}.require": "flag"}, "rule-tightened", "rule-tightened"),
    ({f"{RULE}.exactly_one_of": ["tags", "flag"]}, "rule-tightened", "rule-changed"),
    ({f"{RULE}.hint": "Say why.", f"{RULE}.note": "It is slow."}, "rule-changed", "rule-changed"),
    ({f"{RESULT}.more": {"type": "boolean"}}, "result-extended", "result-changed"),
    ({f"{RESULT}.more": OPTIONAL}, "result-extended", "result-changed"),
    ({f"{RESULT}.n.type": "number"}, "result-changed", "result-extended"),
    ({f"{RESULT}.n.omitted": "unknown"}, "result-changed", "result-extended"),
    ({"tools.book.returns": GONE}, "result-changed", "result-extended"),
    ({"tools.book.idempotent": True}, "effect-changed", "effect-changed"),
    ({"extent": [10, 50, 11, 51]}, "extent-changed", "extent-changed"),
    ({"predicates": ["within", "dwithin", "nearest", "touches"]}, "value-added", "value-removed"),
    ({"tools.near.predicates": ["within", "dwithin"]}, "value-removed", "value-added"),
    ({"layers.pumps.geometry": "line"}, "source-changed field-added", None),
    ({"layers.wells.fields.flow_gpm.unit": GONE}, "wording-changed", "wording-changed"),
    (
        {"units.distance": "km"},
        "unit-changed parameter-removed parameter-added rule-tightened",
        None,
    ),
    (
        {"regions.home.geometry": POINT | {"coordinates": [1120000, 6460000], "epsg": 3857}},
        "region-changed",
        None,
    ),
    ({"tools.ask.sql": "two.sql"}, "query-changed", "query-changed"),
    ({"tools.ask.returns.layer": "wells"}, "result-changed", "result-changed"),
    ({f"{COLUMNS}.n.type": "number"}, "result-changed", "result-changed"),
    ({f"{COLUMNS}.n.unit": "m"}, "result-changed", "result-changed"),
    ({f"{COLUMNS}.m": {"type": "date"}}, "result-extended", "result-changed"),
    ({"tools.act.deprecated": "use near"}, "tool-deprecated", "tool-deprecated"),
    ({"tools.act.description": "Acts."}, "wording-changed", "wording-changed"),
    ({f"{P}.kind.values": ["c", "b", "a"]}, "order-changed", "order-changed"),
    ({"lint": {"max_tools": 1}, "version": "9.0.0", "layers.wells.table": "wells"}, "", ""),
]


@pytest.mark.parametrize(("edits", "forward", "back"), CASES, ids=[case[1] for case in CASES])
def test_an_edit_gives_its_rules_and_no_others(edits, forward, back):
    new = edited(BASE, edits)
    assert {found.rule for found in changes(BASE, new)} == set(forward.split())
    if back is not None:
        assert {found.rule for found in changes(new, BASE)} == set(back.split())


def test_every_rule_has_a_case():
    tried = {rule for _, *both in CASES for rules in both for rule in (rules or "").split()}
    assert tried == {rule for grade in surfaces.GRADES for rule in RULES[grade]}


def differing_keys(old, new):
    """Each key of a section of the spec whose value differs, such as `Layer.epsg`."""
    if isinstance(old, syntax.Section) and isinstance(new, syntax.Section):
        for key in type(old).model_fields:
            if getattr(old, key) != getattr(new, key):
                # A handler's result is declared, and compared, as any parameter is.
                is_inherited = isinstance(old, syntax.Returns) and key not in ("layer", "columns")
                yield f"{'Parameter' if is_inherited else type(old).__name__}.{key}"
                yield from differing_keys(getattr(old, key), getattr(new, key))
    elif isinstance(old, dict) and isinstance(new, dict):
        for name in old.keys() & new.keys():
            yield from differing_keys(old[name], new[name])
    elif isinstance(old, list) and isinstance(new, list):
        for pair in zip(old, new, strict=False):
            yield from differing_keys(*pair)


@pytest.mark.slow
def test_no_key_of_the_spec_is_ignored():
    """A new key needs a case above, or a place among those that change no tool."""
    base = resolved(BASE).written
    reported = {
        key
        for edits, forward, _ in CASES
        if forward
        for key in differing_keys(base, resolved(edited(BASE, edits)).written)
    }
    sections = {"Spec", *syntax.json_schema()["$defs"]} - {"Lint"}
    classes = vars(layer_syntax) | vars(service_syntax) | vars(syntax)
    keys = {f"{name}.{key}" for name in sections for key in classes[name].model_fields}
    keys -= {f"Returns.{key}" for key in syntax.Parameter.model_fields if key != "layer"}
    assert keys - reported == {
        *("Spec.format", "Spec.version", "Spec.include", "Spec.lint", "Spec.outputs"),
        *("Tool.ignore", "Service.timeout_s"),
    }


def test_raising_the_format_is_a_minor_change_that_names_what_is_new():
    old, new = (
        resolve(spec_text("world").replace("format: 1", f"format: {n}").encode(), "spec.yaml")
        for n in (1, 2)
    )
    comparison = surfaces.compare(old, new)
    assert comparison.bump == "minor"
    new_things = {"tools.spatial_rank", "tools.describe_layers"}
    assert new_things == {found.subject for found in comparison.findings}


def test_a_tightened_rule_shows_a_call_that_it_rejects():
    (found,) = changes(BASE, edited(BASE, {f"{RULE}.when.n.gt": 1}))
    assert found.message == "a call with `kind=b` and `n=2` and without `text` is now rejected"


@pytest.fixture
def diff(tmp_path):
    (tmp_path / "one.sql").write_bytes(QUERIES["one.sql"])

    def run(edits, *flags):
        for name, spec in (("old", BASE), ("new", edited(BASE, edits))):
            (tmp_path / name).write_text(json.dumps(spec, indent=1))
        return cli("diff", tmp_path / "old", tmp_path / "new", *flags)

    return run


@pytest.mark.parametrize(
    ("edits", "too_low", "due"),
    [
        ({f"{P}.n.max": 3}, "1.10.0", "2.0.0"),
        ({"bounds.limit.default": 6}, "1.3.0", "2.0.0"),
        ({f"{P}.n.max": 5}, "1.2.4", "1.3.0"),
        ({f"{P}.n.max": 5}, "0.9.0", "1.3.0"),
        ({}, "1.2.2", "1.2.3"),
    ],
)
def test_the_version_must_have_had_its_bump(diff, edits, too_low, due):
    result = diff(edits | {"version": too_low})
    assert result.exit_code == 1
    assert f"Set it to `{due}`" in result.stdout
    assert diff(edits | {"version": due}).exit_code == 0


@pytest.mark.parametrize("version", ["2.0.0-rc.1", "10.0.0"])
def test_a_pre_release_or_a_later_version_will_do(diff, version):
    assert diff({f"{P}.n.max": 3, "version": version}).exit_code == 0


def test_json_is_a_list_with_paths(diff):
    assert json.loads(diff({}, "--format", "json").stdout) == []
    result = diff({f"{P}.tags.items.parameters.on.omitted": GONE}, "--format", "json")
    (found,) = json.loads(result.stdout)
    assert (found["severity"], found["path"]) == ("breaking", "tools.act.tags[].on")
    assert "major" in result.stderr


def test_the_spec_s_text_stays_inside_a_code_span(diff):
    value = "`<b>@all\n# [x](y)"
    text = diff({f"{P}.kind.values": ["a", "b", "c", value]}, "--format", "markdown").stdout
    (line,) = [line for line in text.splitlines() if "@all" in line]
    assert line.split("`")[3] == "'<b>@all\\n# [x](y)"


def test_a_faulty_spec_is_status_2(diff):
    result = diff({f"{P}.n.max": GONE})
    assert result.exit_code == 2
    assert "unbounded" in result.stderr


@pytest.mark.parametrize(
    "edit",
    [{f"{P}.n.example": 99}, {f"{P}.n.default": 99}, {"tools.act.description": "o" * 1100}],
)
def test_what_only_building_finds_does_not_stop_it(diff, edit):
    with pytest.raises(SpecError):
        files_of(json.dumps(edited(BASE, edit)))
    assert diff(edit | {"version": "2.0.0"}).exit_code == 0


def test_a_spec_comes_from_git(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.yaml").write_text(json.dumps(BASE))
    (tmp_path / "one.sql").write_bytes(QUERIES["one.sql"])
    author = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Add"]):
        subprocess.run(["git", *command], check=True, capture_output=True)
    (tmp_path / "s.yaml").write_text(json.dumps(edited(BASE, {"tools.near": GONE})))
    assert "tool-removed: tools.near" in cli("diff", "HEAD:s.yaml", "s.yaml").stdout
    for wrong in ("HEAD:absent.yaml", "nowhere:s.yaml", "--batch=:s.yaml", "HEAD:", "absent"):
        assert cli("diff", "--", wrong, "s.yaml").exit_code == 2


def random_edit(rng):
    def some(options, most=3):
        return rng.sample(options, rng.randint(1, min(most, len(options))))

    def rule():
        tests = {"kind": some(["a", "b", "c"]), "flag": rng.random() < 0.5, "text": "ab"}
        tests["n"] = {rng.choice(["lt", "lte", "gt", "gte"]): rng.choice([0, 1, 1.5, 2, 4])}
        when = {name: tests[name] for name in some(list(tests), 2)}
        action = rng.choice(["require", "forbid", "exactly_one_of", "at_most_one_of"])
        names = rng.sample(["kind", "text", "tags", "flag"], 2 if "one" in action else 1)
        return {"when": when, action: names}

    field = f"layers.{rng.choice(['wells', 'parks'])}.fields.{rng.choice(['kind', 'rank', 'seen'])}"
    options = {
        f"{P}.n.{rng.choice(['min', 'max'])}": rng.randint(-1, 5),
        f"{P}.n.type": rng.choice(["integer", "number"]),
        f"{P}.n.values": some([0, 1, 2, 3, 4], 5),
        f"{P}.kind.values": some(["a", "b", "c", "d"], 4),
        f"{P}.kind.default": rng.choice(["a", "b", "c", GONE]),
        f"{P}.text.{rng.choice(['min', 'max'])}_length": rng.randint(0, 4),
        f"{P}.text.pattern": rng.choice(["^a", "b$", GONE]),
        f"{P}.text.format": "hostname",
        f"{P}.tags.{rng.choice(['min', 'max'])}_items": rng.randint(0, 3),
        f"{P}.tags.items.parameters.on": rng.choice([OPTIONAL, {"type": "boolean"}]),
        f"{P}.flag": rng.choice([GONE, {"type": "boolean"}, {"type": "boolean", "default": True}]),
        "tools.act.rules": [rule() for _ in range(rng.randint(0, 3))],
        RULE: rule(),
        field: rng.choice([GONE, *({"type": t} for t in ("string", "integer", "number", "date"))]),
        f"{field}.values": rng.choice([GONE, ["a"], ["a", "b", "z"], [1]]),
        "layers.parks": GONE,
        "layers.parks.geometry": rng.choice(["point", "line"]),
        "layers.wells.extent": rng.choice([[50, 10, 51, 11], [10, 50, 10.05, 50.05]]),
        f"{B}.size.one_of": some([SHARE, LETTER, {"type": "boolean"}, {"type": "integer"}]),
        f"{B}.size.one_of.0": {"type": "number", rng.choice(["min", "exclusive_min"]): 0},
        f"{B}.{rng.choice(['size', 'who', 'tags'])}.nullable": rng.random() < 0.5,
        f"{B}.site.one_of.0": {"type": "ref", "layer": rng.choice(["wells", "parks", None])},
        f"{B}.tags.items": rng.choice([SHARE, LETTER, {"type": "any"}]),
        "types.pair.rules": [{rng.choice(["exactly_one_of", "at_most_one_of"]): ["x", "y"]}],
        "regions.home": GONE,
        "frames": some([4326, 3857, 27700]),
        "geometries": some(["Point", "LineString", "Polygon"]),
        "predicates": some(["within", "dwithin", "nearest", "beyond"], 4),
        "units": BASE["units"] | rng.choice([{"distance": "km"}, {"area": "ha"}]),
        "bounds.limit.max": rng.randint(5, 12),
        "bounds.vertices": {"max": rng.randint(1, 4)},
        "bounds.radius_m": {"min": rng.choice([0, 50]), "max": rng.choice([60, 60_000])},
        f"tools.{rng.choice(['near', 'total'])}.layers": some(["wells", "parks"]),
        f"tools.{rng.choice(['near', 'total'])}.omit": some(["where", "limit", "among_ref"]),
    }
    # Rules are the hardest part to get right, so they get a third of the edits.
    path = rng.choice(["tools.act.rules", RULE] if rng.random() < 0.3 else list(options))
    return {path: options[path]}


def probes():
    """Calls on both sides of everything that an edit can move. Regions lie inside the extents."""
    own = {
        "kind": [GONE, "a", "b", "c", "d"],
        "n": [-1, 0, 1, 1.5, 2, 3, 4, 5],
        "text": [GONE, "ab", "b"],
        "tags": [GONE, [{"on": True}]],
        "flag": [GONE, True, False],
    }
    for values in product(*own.values()):
        yield "act", {name: v for name, v in zip(own, values, strict=True) if v is not GONE}
    for n, text, tags in product([0, 2, 4], ["", "a_", "aaab"], [[], [{}], [{"on": True}] * 3]):
        yield from (("act", {"n": n} | more) for more in ({"text": text}, {"tags": tags}))
    for value in (None, 0, 0.5, 2, True, "a", "wells", "parks:1", {}, {"x": True, "y": True}):
        yield from (("book", {name: value}) for name in ("site", "size", "who"))
        yield from (("book", {"tags": tags}) for tags in (value, {"k": value}))
    line = {"type": "LineString", "coordinates": [[10, 50], [10.1, 50], [10, 50.1]], "epsg": 4326}
    mercator = POINT | {"coordinates": [1_120_000, 6_460_000], "epsg": 3857}
    refs = [{"type": "Reference", "ref": ref} for ref in ("region:home", "parks", "parks:1")]
    for layer in ("wells", "parks"):
        near = {"layer": layer, "region": refs[0], "predicate": "nearest"}
        for region, predicate in product([POINT, line, mercator, *refs], ["within", "nearest"]):
            yield "near", near | {"region": region, "predicate": predicate}
        for predicate, radius in product(["dwithin", "beyond"], [1, 55, 50_000]):
            yield "near", near | {"predicate": predicate, "radius_m": radius}
        for more in ({"limit": 9}, {"limit": 6}, {"among_ref": layer}):
            yield from (("near", near | more), ("total", {"layer": layer} | more))
        for field in ("kind", "rank", "seen", "area_m2", "length_m"):
            yield "total", {"layer": layer, "group_by": field}
            for stat in ("sum", "min"):
                yield "total", {"layer": layer, "metrics": [{"stat": stat, "field": field}]}
            for op, value in product(["eq", "matches"], ["b", "z", 1, 2, 1.5, "2024-01-01"]):
                yield "near", near | {"where": [{"field": field, "op": op, "value": value}]}


PROBES = list(probes())


def valid_probes(spec):
    validator, valid = Draft(spec, Templates()).validator, set()
    for index, (tool, arguments) in enumerate(PROBES):
        try:
            validator.validate(tool, arguments)
        except ArgumentRejected:
            continue
        valid.add(index)
    return valid


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_a_call_that_becomes_invalid_is_always_reported_as_breaking(seed):
    rng, chain, spec = random.Random(seed), [], BASE
    while len(chain) < 8:
        try:
            candidate = edited(spec, random_edit(rng)) if chain else spec
        except LookupError:
            continue
        if not (found := resolved(candidate)).findings.diagnostics:
            spec = candidate
            chain.append((found, valid_probes(resolved(candidate))))
    lost_any = False
    for (old, was), (new, now) in product(chain, repeat=2):
        grades = {SEVERITIES[found.rule] for found in surfaces.compare(old, new).findings}
        assert not (was - now) or "breaking" in grades, PROBES[min(was - now)]
        assert old is not new or not grades
        lost_any |= bool(was - now)
    assert lost_any
