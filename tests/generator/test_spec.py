"""Reading a spec: ordinary YAML works, and every fault is named with its place and cure."""

import json

import jsonschema
import pytest
import yaml

import support
from geocontract.spec import syntax
from geocontract.spec.diagnostics import SpecError
from geocontract.spec.prose import typed_numbers
from geocontract.spec.resolve import resolve
from support import HEAD, files_of, spec_text

LAYER = "layers:\n  a: {description: d, geometry: point, epsg: 4326, extent: [10, 50, 11, 51]%s}\n"


def faults(spec):
    with pytest.raises(SpecError) as raised:
        files_of(spec)
    return [str(each).removeprefix("spec.yaml:") for each in raised.value.diagnostics]


def tool(parameters, more=""):
    return f"{HEAD}tools:\n  t:\n    parameters: {{{parameters}}}\n    {more}\n"


def layer(keys="", more=""):
    return HEAD + LAYER % (keys and ", " + keys) + more


def test_all_faults_of_every_stage_come_in_one_run():
    spec = f"""{HEAD}predicats: [within]
bounds:
  limit: {{min: 1, max: many}}
tools:
  first:
    description: Returns 50 rows.
    parameters:
      radius: {{type: number, min: 0, max: 9}}
      text: {{type: string}}
      limit: {{type: integer}}
  second:
    parameters:
      n: {{type: integer, min: 1, max: 3, example: 4}}
  third:
    description: {"word " * 300}
    parameters: {{}}
"""
    found = faults(spec)
    assert [" ".join(line.split()[:2]) for line in found] == [
        "4:1: unknown-key:",
        "6:19: bad-value:",
        "9:5: typed-number:",
        "11:7: unit-in-name:",
        "12:7: unbounded:",
        "16:42: bad-example:",
        "18:5: provider-limit:",
    ]
    assert found[0].endswith("did you mean `predicates`?")


def number(name, keys=""):
    return tool(f"{name}: {{type: number, min: 0, max: 9, {keys}}}")


def ruled(test, action="note: x", n="type: integer, min: 1, max: 5"):
    return tool(f"n: {{{n}}}", f"rules: [{{when: {{n: {test}}}, {action}}}]")


def framed(epsg, extent):
    return layer().replace("4326", str(epsg)).replace("[10, 50, 11, 51]", str(extent))


OLD = "\n  old: {parameters: {}, deprecated: 'use {tools.t}, not {tools.old}'}"
MEASURES = ["radius_outer", "distance_to_road", "buffer_size", "height_above_ground", "radius2"]

ONE_FAULT = [
    *((number(name), "unit-in-name", f"`{name}_m`") for name in MEASURES),
    (number("radius_meters"), "unit-in-name", "`radius_m` and set `unit: m`"),
    (number("area_square_feet"), "unit-in-name", "`area_ft2`"),
    (number("radius_meters", "unit: m"), "unit-in-name", "to `radius_m`"),
    (number("far_m", "unit: km"), "unit-in-name", "kilometres, or else set `unit: m`"),
    (tool("vertices: {type: integer}"), "unbounded", "`bounds.vertices`"),
    (tool("n: {type: integer, bound: vertices}"), "unbounded", "`bounds.vertices`"),
    (tool("n: {type: integer, minimum: 0, max: 1}"), "unknown-key", "mean `min`"),
    (tool("n: {type: integer, min: 0, maximum: 1}"), "unknown-key", "mean `max`"),
    (tool("n: {type: string, enum: [a]}"), "unknown-key", "mean `values`"),
    (tool("n: {type: string, maxLength: 3}"), "unknown-key", "mean `max_length`"),
    (tool("n: {type: object, properties: {a: {type: boolean}}}"), "unknown-key", "`parameters`?"),
    (tool("n: {type: boolean, required: true}"), "unknown-key", "`omitted`"),
    (tool("type: object"), "bad-value", "no JSON Schema"),
    (tool("n: {type: date}"), "bad-value", "`type: string` with `format: date`"),
    (tool("n: {type: datetime}"), "bad-value", "`format: date-time`"),
    (tool("n: {type: float}"), "bad-value", "mean `number`"),
    (tool("n: {type: string, values: []}"), "bad-value", "is empty"),
    (tool('n: {type: string, pattern: ^a$, values: [a, "a\\n"]}'), "bad-value", "not match"),
    (layer().replace("epsg", "srs"), "unknown-key", "mean `epsg`"),
    (layer().replace("epsg", "srid"), "unknown-key", "mean `epsg`"),
    (layer().replace("extent", "bbox"), "unknown-key", "mean `extent`"),
    (layer("properties: {n: {type: date}}"), "unknown-key", "mean `fields`"),
    (framed('"4326"', [10, 50, 11, 51]), "bad-value", 'the quotes make `"4326"` text'),
    (framed("EPSG:4326", [10, 50, 11, 51]), "bad-value", "write `4326`"),
    (framed(4326, ["10", 50, 11, 51]), "bad-value", "the quotes make"),
    (layer().replace("format: 1", "format: '1'"), "bad-value", "the quotes make"),
    (tool("n: {type: integer, values: ['1']}"), "bad-value", "the quotes make"),
    (ruled("{gt: '2'}"), "bad-value", "the quotes make"),
    (layer(more="predicates: []"), "bad-value", "is empty"),
    (framed(2249, [42.3, -71.2, 42.4, -71]), "bad-value", "write [-71.2, 42.3, -71, 42.4]"),
    (framed(32632, [47.3, 8.4, 47.5, 8.7]), "bad-value", "longitude goes first"),
    (framed(2249, [71, 42.3, 71.2, 42.4]), "bad-value", "write [-71.2, 42.3, -71, 42.4]"),
    (framed(32632, [99, 0, 100, 1]), "bad-value", "can hold"),
    (ruled("{gt: 5}"), "bad-value", "never holds"),
    (ruled("{gt: 2, lt: 3}"), "bad-value", "never holds"),
    (ruled("{gt: 2, lt: 2}", n="type: number, min: 1, max: 5"), "bad-value", "never holds"),
    (ruled("{lt: 2}", n="type: integer, values: [2, 4]"), "bad-value", "2 or 4"),
    (ruled("[1, 9]"), "bad-value", "never 9"),
    (ruled("long", n="type: string, max_length: 3"), "bad-value", "never long"),
    (ruled("true", "require: n", "type: boolean, omitted: x"), "bad-value", "does nothing"),
    (tool("", "description: See {tools.old}." + OLD), "bad-value", "`old` is deprecated"),
    (tool("", "deprecated: none"), "bad-value", "every tool is deprecated"),
    (tool("", "description: Gets /a/{id}."), "unknown-name", "`{{id}}`"),
    (
        layer("fields: {n: {type: text}}", "tools: {t: {operation: find, omit: where}}"),
        "bad-value",
        "mean `string`",
    ),
    (tool("n: {type: integer, min: 0}"), "unbounded", "`min` and `max`"),
    (tool("n: {type: array, items: {type: boolean}}"), "unbounded", "max_items"),
    (tool("n: {type: array, max_items: 2, items: {type: string}}"), "unbounded", "max_length"),
    (tool("n: {type: string, pattern: t}"), "unbounded", "max_length"),
    (tool("n: {type: number, unit: km, min: 0, max: 1}"), "unit-in-name", "`n_km`"),
    (tool("far_m: {type: number, unit: km, min: 0, max: 1}"), "unit-in-name", "`far_km`"),
    (tool("max_distance: {type: number, min: 0, max: 1}"), "unit-in-name", "max_distance_m"),
    (tool("far_km: {type: number, unit: km, bound: radius_m}"), "unit-in-name", "never converted"),
    (tool("n_m: {type: number, unit: metres, min: 0, max: 1}"), "unknown-name", "`m`"),
    (tool("n: {type: integer, bound: limt}"), "unknown-name", "`limit`"),
    (tool("n: {type: integr}"), "bad-value", "`integer`"),
    (tool("n: {typ: boolean}"), "unknown-key", "`type`"),
    (tool("n: {description: d}"), "missing-key", "`type`"),
    (tool("n: {type: boolean, description: big, old}"), "unknown-key", "comma"),
    (tool("n: {type: boolean, max_length: 3}"), "bad-value", "does not apply"),
    (tool("n: {type: boolean, default: true, omitted: x}"), "bad-value", "not both"),
    (tool("n: {type: boolean, default: yes}"), "bad-value", "true or false"),
    (tool("n: {type: integer, min: 5, max: 1}"), "bad-value", "swap"),
    (tool("n: {type: integer, min: 0.5, max: 1}"), "bad-value", "whole"),
    (tool("n: {type: integer, min: 010, max: 99}"), "bad-value", "`010`"),
    (tool("n: {type: number, min: 0, max: 1e999}"), "bad-value", "a number"),
    (tool("n: {type: integer, min: 1, max: 5, default: 9}"), "bad-value", "1 to 5"),
    (tool("n: {type: integer, values: [1, two]}"), "bad-value", "two"),
    (tool("n: {type: string, values: [a, a]}"), "bad-value", "twice"),
    (tool("n: {type: string, max_length: 5, pattern: '(?=a)'}"), "bad-value", "look-"),
    (tool("n: {type: string, max_length: 5, pattern: '^x$'}"), "bad-example", "`example`"),
    (tool("n: {type: object}"), "missing-key", "`parameters`"),
    (tool("n: {type: boolean, one_of: [{type: boolean}]}"), "bad-value", "not both"),
    (tool("my.name: {type: boolean}"), "provider-limit", "my.name"),
    (tool("n: {type: boolean}", "example: {n: 1}"), "bad-example", "wrong_type"),
    (tool("n: {type: boolean}", "description: See {tools.u}."), "unknown-name", "`u`"),
    (tool("n: {type: boolean}", "description: Up to {limit.mx}."), "unknown-name", "`limit.max`"),
    (tool("n: {type: boolean}", "ignore: [bad-example]"), "unknown-name", "ignored"),
    (tool("n: {type: boolean}", "rules: [{when: {n: true}, require: m}]"), "unknown-name", "`m`"),
    (tool("n: {type: boolean}", "rules: [{when: {n: 3}, note: x}]"), "bad-value", "never 3"),
    (tool("n: {type: boolean}", "rules: [{when: {n: true}}]"), "missing-key", "does nothing"),
    (tool("n: {type: boolean}", "rules: [{when: {n: true}, forbid: n}]"), "bad-value", "omitted"),
    (
        tool("n: {type: string, pattern: '^a+$', example: a}"),
        "unbounded",
        "does not limit its length",
    ),
    (
        tool("n: {type: string, pattern: '^a|b$', example: a}"),
        "unbounded",
        "does not limit its length",
    ),
    (tool("n: {type: string, pattern: '^[a$'}"), "bad-value", "never closed"),
    (tool("n: {type: boolean, many: false}"), "bad-value", "does not apply"),
    (
        HEAD + "tools: {" + ", ".join(f"t{n}: {{parameters: {{}}}}" for n in range(129)) + "}\n"
        "providers: [openai-chat]",
        "provider-limit",
        "at most 128 tools",
    ),
    (HEAD + "tools: {" + "t" * 65 + ": {parameters: {}}}", "provider-limit", "63"),
    (HEAD + "tools: {t: {operation: find}}", "missing-key", "`layers`"),
    (HEAD, "missing-key", "nothing to offer"),
    (layer(more="providers: [antropic]"), "unknown-name", "`anthropic`"),
    (layer(more="predicates: [witin]"), "bad-value", "`within`"),
    (layer(more="frames: [4326, 99999]"), "bad-value", "EPSG:99999"),
    (layer(more="frames: [4978]"), "bad-value", "EPSG:4978"),
    (
        layer(more="units: {distance: km}\nbounds: {radius_m: {min: 1, max: 2}}"),
        "unit-in-name",
        "radius_km",
    ),
    (layer(more="bounds: {limit: {min: 0, max: 5}}"), "bad-value", "below 1"),
    (layer(more="bounds: {limit: {min: 1}}"), "unbounded", "both"),
    (layer(more="tools: {t: {operation: query, omit: radius_m}}"), "bad-value", "dwithin"),
    (layer(more="tools: {t: {operation: find, omit: [layer]}}"), "unknown-name", "optional"),
    (layer(more="tools: {t: {operation: find, layers: [b]}}"), "unknown-name", "layer `b`"),
    (
        layer(more="tools: {t: {operation: relate, predicates: [beyond]}}"),
        "bad-value",
        "other than",
    ),
    (
        layer(
            more="regions: {r: {geometry: {type: Point, coordinates: [50.5, 10.5], epsg: 4326}}}"
        ),
        "bad-value",
        "swapped",
    ),
    (
        layer(more="regions: {r: {geometry: {type: Polygon, coordinates: [1, 2], epsg: 4326}}}"),
        "bad-value",
        "[[[x, y]",
    ),
    (layer("label: nam, fields: {name: {type: string}}"), "unknown-name", "`name`"),
    (layer("fields: {ref: {type: string}}"), "bad-name", "reserved"),
    (layer("fields: {area_m2: {type: number}}"), "bad-name", "reserved"),
    (layer("fields: {high: {type: number, unit: m}}"), "unit-in-name", "high_m"),
    (layer("fields: {day: {type: date, values: [2024-02-30]}}"), "bad-value", "YYYY-MM-DD"),
    (layer("fields: {n: {type: number}, t: {type: string, weight: n}}"), "bad-value", "a number"),
    (layer("file: /data/a.shp"), "bad-value", "relative"),
    (layer().replace("  a:", "  result:"), "bad-name", "reserved"),
    (
        layer().replace("[10, 50, 11, 51]", "[325000, 673000, 326000, 674000]"),
        "bad-value",
        "degrees",
    ),
    (layer().replace('"1.0.0"', "1.10"), "bad-value", "`1.10.0`"),
    (layer().replace("format: 1", "format: 3"), "bad-value", "format: 1"),
    (layer().replace("name: test\n", ""), "missing-key", "`name`"),
    (layer(more="name: again"), "bad-yaml", "already set on line 2"),
    (layer(more="description: !!python/name:os.system x"), "bad-yaml", "tags"),
    (layer(more="bounds:\n\tlimit: 1"), "bad-yaml", "tabs"),
    (layer(more="description: *nowhere"), "bad-yaml", "anchor"),
    (layer(more="frames: &loop [*loop]"), "bad-yaml", "anchor"),
    (layer(more="---\nformat: 1"), "bad-yaml", "one document"),
    (layer(more='description: "\\0"'), "bad-yaml", "NUL"),
    (layer(more="description: café").encode("cp1252"), "bad-yaml", "UTF-8"),
    ("", "bad-value", "mapping"),
    ("[" * 200, "too-large", "levels"),
]


@pytest.mark.parametrize(("spec", "rule", "cure"), ONE_FAULT, ids=range(len(ONE_FAULT)))
def test_one_fault_gives_one_message(spec, rule, cure):
    (found,) = faults(spec)
    assert found.split()[1] == f"{rule}:"
    assert cure in found


def test_every_key_says_what_it_is_for():
    schema = syntax.json_schema()
    sections = {"Spec": schema, **schema["$defs"]}
    keys = [(name, *key) for name, each in sections.items() for key in each["properties"].items()]
    assert len(keys) > 150
    assert [(name, key) for name, key, about in keys if not about.get("description")] == []


NO_FAULT = [
    tool("code: {type: string, pattern: '^([A-Z]{3}|[+*]\\*)$', example: ABC}"),
    *map(number, ["area_code", "area_of_interest_id", "page_size", "heading_level", "steps_to_go"]),
    *map(number, ["distance_to_road_m", "buffer_size_bytes", "distance_in_km"]),
    number("distance_to_post_furlong") + "units: {custom: {furlong: furlongs}}",
    number("vertices"),
    tool("vertices: {type: integer}") + "bounds: {vertices: {min: 3, max: 9}}",
    framed(2249, [-71.2, 42.3, -71, 42.4]),
    framed(25833, [4, 57, 32, 72]),  # All Norway in one zone.
    framed(32633, [-22, 63, -15, 66]),
    framed(32632, [38, 20, 39, 21]),
    framed(32632, [-180, -90, 180, 90]),
    framed(4269, [42.3, -71.2, 42.4, -71]),
    ruled("{gte: 5}"),
    ruled("{gt: 2, lt: 3}", n="type: number, min: 1, max: 5"),
    ruled("true", "require: n", "type: boolean, default: true"),
    tool("", OLD),
]


@pytest.mark.parametrize("spec", NO_FAULT, ids=range(len(NO_FAULT)))
def test_a_near_miss_is_no_fault(spec):
    assert resolve(spec.encode(), "spec.yaml").findings.diagnostics == []


BROKEN = "a: {type: integer, min: 5, max: 1}"
WRONG = "b: {type: boolean, default: 3}"
HOLLOW = "o: {type: object, default: {}, parameters: {a: {type: boolean}}}"
SEVERAL_FAULTS = [
    (tool(f"{BROKEN}, {WRONG}"), ["swap", "this default"]),
    (tool(f"a: {{type: integr}}, {WRONG}"), ["`integer`", "this default"]),
    (tool(f"a: {{typ: boolean}}, {WRONG}"), ["`type`", "this default"]),
    (tool(f"o: {{type: object, parameters: {{{BROKEN}, {WRONG}}}}}"), ["swap", "this default"]),
    (tool(WRONG, "rules: [{when: {c: 1}, note: x}]"), ["this default", "`c`"]),
    (tool(WRONG, "description: See {tools.u}."), ["this default", "`u`"]),
    (tool(f"{BROKEN}, b: {{type: boolean}}", "example: {a: 1, b: 3}"), ["swap", "`b`"]),
    (tool(f"{BROKEN}, b: {{type: boolean}}", "example: {a: 1, b: true}"), ["swap"]),
    (tool(BROKEN, f"description: {'word ' * 300}"), ["swap", "shorten"]),
    (tool(WRONG, f"description: {'word ' * 300}"), ["this default", "shorten"]),
    (tool(WRONG, "example: {c: 1}"), ["this default", "`c`"]),
    (tool(WRONG, "example: {b: true}"), ["this default"]),
    (tool("n: {type: integer, values: [1], default: x}", "example: {n: 1}"), ["this default"]),
    (tool(HOLLOW, "example: {}"), ["this default"]),
    (layer("label: x").replace("point", "dot"), ["`dot`", "field `x`"]),
    (layer("file: /a").replace("description: d, ", ""), ["`description`", "relative"]),
    (framed(99999, [1, 2, 3]), ["EPSG:99999", "`extent`"]),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("spec", "words"), SEVERAL_FAULTS, ids=range(len(SEVERAL_FAULTS)))
def test_a_fault_neither_hides_nor_invents_another(spec, words):
    for found, word in zip(faults(spec), words, strict=True):
        assert word in found


def test_doubled_braces_are_literal():
    spec = tool("", """description: 'Gets /a/{{id}} as {"a": {"b": true}} by {tools.t}.'""")
    described = resolve(spec.encode(), "spec.yaml").surface.tools["t"].description
    assert described == 'Gets /a/{id} as {"a": {"b": true}} by t.'


@pytest.mark.parametrize(("omit", "has_radius"), [("per_ref", False), ("limit", True)])
def test_a_summary_has_a_radius_only_with_zones(omit, has_radius):
    files = files_of(layer(more=f"tools: {{t: {{operation: summarise, omit: {omit}}}}}"))
    assert ("radius_m" in json.loads(files["schemas/t.json"])["properties"]) == has_radius


def test_the_first_three_rules_can_be_ignored_by_one_tool():
    loose = "radius: {type: number, description: About 5.}, text: {type: string}"
    assert len(faults(tool(loose))) == 4
    files = files_of(tool(loose, "ignore: [unbounded, unit-in-name, typed-number]"))
    assert "About 5." in files["schemas/t.json"]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("At most 50 rows, or (1,000) in all.", ["50", "1,000"]),
        ("Within 500m, 10% or 1-5 days; max=3.", ["500", "10", "1", "3"]),
        ("Max:50, Top-10, rows up-to-7, limit(8). Rows:9.", ["50", "10", "7", "8", "9"]),
        ("Returns 50. Call the API 3 times with LIMIT 5 or Max 6.", ["50", "3", "5", "6"]),
        ("JSON Schema 2020-12. Code 128 barcodes. Unicode 15, or a Bluetooth 5.2 beacon.", []),
        ("A ref such as schools:5, laptop-10 or COVID-19.", []),
        ("ISO 8601, UTF-8, RFC 3339, WGS 84 and EPSG:4326.", []),
        ("An id such as c-17, a v2 key, 3D shapes, area_m2 or {limit.max}.", []),
    ],
)
def test_typed_numbers(text, numbers):
    assert list(typed_numbers(text)) == numbers


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("20000", "20_000").replace("10000}", "1e4}").encode(),
        lambda text: f"---\n{text}\n...\n".encode(),
        lambda text: text.replace("order_id: *order_id", "order_id: {<<: *order_id}").encode(),
    ],
)
def test_a_spec_means_the_same_however_it_is_saved(saved):
    text = spec_text("backoffice").replace("small shop", "small café")
    resolved = resolve(saved(text), "spec.yaml")
    assert resolved.findings.diagnostics == []
    assert resolved.surface == resolve(text.encode(), "spec.yaml").surface


def test_codes_stay_as_typed():
    codes = "[NO, yes, on, 0123, 12:30, 1.10, 2024-01-01, true, 1e3]"
    spec = layer(f"fields: {{c: {{type: string, column: 2020, values: {codes}}}}}")
    field = resolve(spec.encode(), "spec.yaml").surface.layers["a"].fields["c"]
    assert [choice.value for choice in field.values] == codes.strip("[]").split(", ")
    assert field.column == "2020"


@pytest.mark.parametrize("name", ["demo", "cambridge", "world", "backoffice"])
def test_the_schema_for_editors(name):
    schema = json.loads((support.ROOT / "docs/spec.schema.json").read_text())
    spec = json.loads(json.dumps(yaml.safe_load(spec_text(name))))
    jsonschema.validate(spec, schema)
    assert not jsonschema.Draft202012Validator(schema).is_valid(spec | {"predicats": []})
