"""`lint --tools-json`."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geocontract.emit.templates import Templates
from support import HEAD, cli, files_of, spec_text

PROVIDERS = Templates().providers()
FLAG = {"type": "boolean", "description": "A flag."}
AWKWARD = f"""{HEAD}
providers: [{", ".join(PROVIDERS)}]
tools:
  ping: {{description: Checks the link., parameters: {{}}}}
  label:
    description: Labels an area.
    parameters:
      site: {{description: A. B. C., nullable: true, one_of: [{{type: bbox}}, {{type: boolean}}]}}
      share: {{type: number, exclusive_min: 0, exclusive_max: 1, description: A. B. C.}}
      tags: {{type: map, max_items: 3, items: {{type: boolean}}, description: A. B. C.}}
  book:
    description: Books a van. Returns its plate. It charges nothing.
    parameters:
      load_kg: {{type: number, unit: kg, min: -0.5, max: 1e-0, default: 1, description: A. B. C.}}
      size: {{type: string, values: {{Small: Tiny. Very., "x y": big}}, description: A. B. C.}}
      page: {{type: string, format: uri, omitted: None. At all., description: A. B. C.}}
      seats: {{type: integer, min: 2, max: 2, description: A. B. C.}}
      stops: {{type: array, min_items: 2, max_items: 2, items: {{type: geometry}}, description: A.}}
      floor_m: {{type: number, unit: m, values: [1.5, 2], omitted: any, description: A. B. C.}}
    rules:
      - {{when: {{load_kg: {{lte: 0}}}}, require: page}}
"""


def closed(properties, **more):
    base = {"type": "object", "properties": properties, "required": list(properties)}
    return base | {"additionalProperties": False} | more


def mcp(schema, name="act", description="Does it."):
    return {"name": name, "description": description, "inputSchema": schema}


def one(name="x", **keywords):
    return mcp(closed({name: {"description": "It."} | keywords}))


def number(description, name="x", **more):
    return one(name, type="number", minimum=1, maximum=5000, description=description, **more)


def saying(description, name):
    return number("It.", name) | {"description": description}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("handwritten") / "tools.json"

    def lint(tools, *flags):
        path.write_bytes(
            tools if isinstance(tools, bytes) else json.dumps(tools, indent=1).encode()
        )
        return cli("lint", "--tools-json", path, *flags)

    return lint


@pytest.fixture(scope="module")
def findings(run):
    return lambda tools, *flags: json.loads(run(tools, "--format", "json", *flags).stdout)


FRAME = {"type": "integer", "enum": [4326], "description": "The frame."}
MAP = {"type": "object", "additionalProperties": FLAG, "maxProperties": 3}
CASES = [
    ("open-object", mcp({"type": "object", "properties": {}}), mcp(closed({}))),
    ("open-object", one(type="object"), one(**closed({"a": FLAG}))),
    ("open-object", one(**MAP | {"additionalProperties": {}}), one(**MAP)),
    ("unbounded-length", one(type="object", additionalProperties=FLAG), one(**MAP)),
    ("unbounded", one(**MAP | {"additionalProperties": {"type": "number"}}), one(**MAP)),
    ("unbounded", one(type="number", minimum=0), one(type="number", exclusiveMinimum=0, maximum=1)),
    ("unbounded", one(type="integer", description="1 to 9."), one(type="integer", enum=[1, 9])),
    (
        "unbounded",
        one(anyOf=[{"type": "integer"}, {"type": "null"}]),
        one(anyOf=[{"const": 1}, {"type": "null"}]),
    ),
    (
        "unbounded",
        mcp(closed({"x": {"$ref": "#/$defs/n"}}, **{"$defs": {"n": FLAG | {"type": "number"}}})),
        mcp(closed({"x": {"$ref": "#/$defs/n"}}, **{"$defs": {"n": FLAG}})),
    ),
    ("unbounded-length", one(type="string"), one(type="string", format="date")),
    ("unbounded-length", one(type="array", items=FLAG), one(type="array", items=FLAG, maxItems=3)),
    ("unit-in-name", number("It.", "searchRadius"), number("It.", "searchRadiusKm")),
    ("optional-frame", mcp(closed({"epsg": FRAME}, required=[])), one("epsg", **FRAME)),
    ("optional-frame", one("crs", **FRAME, default=4326), one("time_frame", **FRAME, default=4326)),
    ("description-mismatch", number("At most 500."), number("At most 5,000.")),
    ("description-mismatch", number("Between 0 and 5000."), number("Range: 1-5000.")),
    ("description-mismatch", number("Up to 50 km.", "x_m"), number("Up to 5 km.", "x_m")),
    ("description-mismatch", number("Max: 10."), number("Use at most 10 when testing.")),
    ("description-mismatch", number("Defaults to 10.", default=20), number("Since 2020-01-05.")),
    (
        "description-mismatch",
        one(type="string", maxLength=9, description="Max 8 characters."),
        one(type="string", maxLength=9, description="At most 8 words."),
    ),
    (
        "description-mismatch",
        saying("Returns at most 50 results.", "limit"),
        saying("Returns at most 5000 results.", "limit"),
    ),
    (
        "description-mismatch",
        saying("Searches up to 10 km away.", "radius_m"),
        saying("Takes up to 10 seconds.", "radius_m"),
    ),
    (
        "geometry-as-text",
        one(type="string", maxLength=99, description="As WKT."),
        one(type="string", enum=["WKT"], description="As WKT."),
    ),
    ("mode-flag", one("action", type="string", enum=["a", "b"]), one(type="string", enum=["a"])),
    ("long-enum", one(type="integer", enum=list(range(21))), one(type="integer", enum=[1])),
    ("missing-description", one(type="boolean", description=""), one(**FLAG)),
    ("long-description", number("A. B. C. D."), number("A. B. C. 1 to 5000.")),
    ("confusable-tools", [mcp(closed({})), mcp(closed({}), "other")], [mcp(closed({}))]),
    (
        "full-example",
        mcp(closed({"x": FLAG}, required=[])) | {"input_examples": [{"x": True}]},
        mcp(closed({"x": FLAG}, required=[])) | {"input_examples": [{"x": True}, {}]},
    ),
    (
        "description-mismatch",
        saying("Gives at least 20 results per page.", "per_page"),
        saying("Gives at least 20 results per page.", "page"),
    ),
    (
        "description-mismatch",
        number("At least 20.", "page"),
        number("There are at least 20 results per page.", "page"),
    ),
    (
        "description-mismatch",
        saying("Allows at most 3 retries.", "retries"),
        saying("After the retries it keeps at most 3 errors.", "retries"),
    ),
    (
        "description-mismatch",
        number("At most 6 seconds.", "timeout_ms"),
        number("At most 5 seconds.", "timeout_ms"),
    ),
    (
        "description-mismatch",
        saying("Returns at most 3 in all.", "limit"),
        saying("Returns chains that have at least 3 in town.", "limit"),
    ),
    ("unit-in-name", number("It.", "depth"), number("How many levels of the tree.", "depth")),
    ("provider-risk", one(type="string", maxLength=2000), one(type="string", maxLength=1999)),
    (
        "provider-risk",
        one(type="string", maxLength=9, pattern="^a"),
        one(type="string", maxLength=9, pattern="^a$"),
    ),
    ("provider-risk", number("o" * 5000), number("o" * 4000)),
    (
        "provider-limit",
        mcp(closed({})) | {"outputSchema": {"type": "array"}},
        mcp(closed({})) | {"outputSchema": {"type": "object"}},
    ),
    ("bad-name", [one(**FLAG), one(**FLAG)], [one(**FLAG)]),
    ("bad-value", one(type="float"), one(type="BOOLEAN")),
    ("bad-value", one(**{"$ref": "#/nowhere"}), one(**{"$ref": "#"})),
    ("provider-limit", mcp(closed({}), "a b"), mcp(closed({}), "a-b")),
    ("not-portable", mcp(closed({}), "a.b"), mcp(closed({}), "a_b")),
    ("not-portable", one(type="array", maxItems=2), one(type="array", maxItems=2, items=FLAG)),
]


@pytest.mark.parametrize(("rule", "breaks", "keeps"), CASES, ids=[case[0] for case in CASES])
def test_a_rule_fires_and_spares_a_near_miss(findings, rule, breaks, keeps):
    assert rule in [finding["rule"] for finding in findings(breaks)]
    assert findings(keeps) == []


REFUSALS = [
    ("openai-chat", mcp(closed({"x": FLAG}, required=[])), "left out of `required`"),
    ("openai-chat", mcp(closed({}, additionalProperties=True)), "additionalProperties: false"),
    ("openai-chat", one(oneOf=[FLAG, FRAME]), "`oneOf`"),
    ("openai-chat", one(enum=["a"]), "no `type`"),
    ("openai-chat", one(**{"$ref": "#"}), "beside `$ref`"),
    ("openai-chat", one(type="string", format="geojson"), "format `geojson`"),
    ("openai-chat", one(type="string", pattern="(?=a)"), "in a pattern"),
    ("openai-chat", one(type="integer", enum=list(range(1001))), "at most 1000 enumerated"),
    ("openai-responses", mcp(closed({}), description="a" * 1025), "over 1024"),
    ("anthropic", mcp(closed({}, anyOf=[{}, {}])), "`anyOf` at the root"),
    ("anthropic", one("a[]", **FLAG), "property name"),
    ("anthropic-strict", number("It."), "`minimum`"),
    ("anthropic-strict", one(type="array", items=FLAG, minItems=2), "`minItems` above 1"),
    ("anthropic-strict", one(**{"$ref": "#"}), "recursive"),
    ("anthropic-strict", one(type="boolean", anyOf=[FLAG, FLAG]), "`type` beside `anyOf`"),
    ("anthropic-strict", one(type="string", **{"not": {"const": "a"}}), "`not`"),
    ("anthropic-strict", one(type="array", items=FLAG, uniqueItems=True), "`uniqueItems`"),
    ("anthropic-strict", one(enum=[[1], [2]]), "an array or object as a listed value"),
    ("anthropic-strict", one(const={"a": 1}), "an array or object as a listed value"),
    ("gemini", mcp(closed({}), "1st"), "a name"),
    ("gemini-openapi", one(**FRAME), "anything but text"),
    ("gemini-openapi", one(type=["boolean", "null"]), "list of types"),
    ("gemini-openapi", one(anyOf=[FLAG, FLAG]), "beside `anyOf`"),
    ("gemini-openapi", one(type="array", items={"items": FLAG}), "no `type`"),
    ("gemini-openapi", one(type="array", items={"type": "array", "items": {}}), "no `type`"),
    ("bedrock", one(type="integer", maximum=2**31), "a bound beyond"),
    ("bedrock", mcp(closed({}), description=""), "empty description"),
    ("mistral", mcp({"type": "string"}), "not object"),
]


@pytest.mark.parametrize(("provider", "tool", "words"), REFUSALS)
def test_what_a_provider_refuses(findings, provider, tool, words):
    def refused(by):
        found = findings([tool], "--provider", by)
        return any(f["rule"] == "provider-limit" and words in f["message"] for f in found)

    assert refused(provider)
    assert provider == "mistral" or not refused("ollama")


LOOSE = closed({"n": {"type": "number", "description": "It."}})
NAMED = {"name": "act", "description": "Does it."}


@pytest.mark.parametrize(
    "document",
    [
        [{"type": "function", "function": NAMED | {"parameters": LOOSE}}],
        [{"type": "web_search"}, {"type": "function", **NAMED, "parameters": LOOSE}],
        {"model": "m", "tools": [NAMED | {"input_schema": LOOSE}]},
        {"functions": [NAMED | {"parameters": LOOSE}]},
        [{"functionDeclarations": [NAMED | {"parametersJsonSchema": LOOSE}]}],
        {"function_declarations": [NAMED | {"parameters": LOOSE}]},
        {"toolConfig": {"tools": [{"toolSpec": NAMED | {"inputSchema": {"json": LOOSE}}}]}},
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": [mcp(LOOSE)]}},
    ],
)
def test_every_envelope_is_read_and_a_finding_has_its_line(findings, document):
    (found,) = [finding for finding in findings(document) if finding["rule"] == "unbounded"]
    line = json.dumps(document, indent=1).splitlines()[found["line"] - 1]
    assert line[found["column"] - 1 :] == '"n": {'


def test_strict_rules_bind_only_a_strict_tool(run):
    function = NAMED | {"parameters": closed({"x": FLAG}, required=[])}
    assert run([{"function": function}]).exit_code == 0
    assert run([{"function": function | {"strict": True}}]).exit_code == 1


def test_strict_bedrock_refuses_the_size_of_an_array(findings):
    def messages(strict, **keywords):
        schema = one(type="array", items=FLAG, **keywords)["inputSchema"]
        tool = {"toolSpec": NAMED | {"inputSchema": {"json": schema}, "strict": strict}}
        return [finding["message"] for finding in findings([tool])]

    assert messages(True, maxItems=3) == ["bedrock-strict would refuse `maxItems`, in `act`"]
    assert messages(False, maxItems=3) == messages(True, description="At most 3 items.") == []


@pytest.mark.parametrize(
    ("name", "description", "advice"),
    [
        ("duration", "How long to keep it, in days.", "`duration_days`"),
        ("width", "Width of the image (pixels).", "`width_px`"),
        ("timeout", "Number of milliseconds to wait.", "`timeout_ms`"),
        ("area", "The area in square miles.", "`area_mi2`"),
        ("speed", "In meters per second.", "`speed_mps`"),
        ("timeout", "How long to wait (min 1).", "`timeout_s` if it is in seconds"),
        ("height", "Height of the browser window.", "`height_px` if it is in pixels"),
        ("width", "How wide it is.", "`width_m` if it is in metres"),
    ],
)
def test_the_advised_unit_is_the_described_one(findings, name, description, advice):
    (found,) = findings([number(description, name)])
    assert found["message"].endswith(advice)


def test_repeats_are_folded_into_a_count(run, findings):
    tools = [mcp(closed({f"t{n}": {"type": "string", "description": "It."} for n in range(8)}))]
    assert run(tools).stdout.count("may be of any length") == 5
    assert "unbounded-length: 3 more" in run(tools).stdout
    assert run(tools, "--all").stdout.count("may be of any length") == len(findings(tools)) == 8


def test_a_provider_of_your_own_is_only_data(findings, tmp_path):
    (tmp_path / "providers").mkdir()
    (tmp_path / "providers/acme.json.jinja").write_text("[]")
    (tmp_path / "providers/acme.yaml").write_text("refuses: [default]")
    (found,) = findings([one(**FLAG, default=True)], "--templates", tmp_path, "--provider", "acme")
    assert found["message"] == "acme would refuse `default`, in `act`"


@pytest.mark.parametrize("name", ["demo", "world", "seven", "backoffice", "awkward"])
def test_generated_definitions_raise_no_alarm(findings, name):
    # The body of an email is long enough to be a risk, which is a true alarm.
    written = {"awkward": AWKWARD, "seven": spec_text("world").replace("format: 1", "format: 2")}
    files = files_of(written.get(name) or spec_text(name).replace("20000", "1500"))
    lists = {path: text for path, text in files.items() if path.startswith("providers/")}
    assert len(lists) >= 9
    for path, text in lists.items():
        # Where a map is sent as pairs, its keys really are unbounded and undescribed.
        assert [
            f["message"] for f in findings(text.encode()) if "tags[]." not in f["message"]
        ] == [], path


def test_a_spec_lends_its_settings(run, tmp_path):
    spec = tmp_path / "spec.yaml"
    spec.write_text(spec_text("backoffice") + "lint: {max_parameters: 0}")
    assert "too-many-parameters" in run([one(**FLAG)], spec).stdout


def bomb():
    defs = {str(n): closed({key: {"$ref": f"#/$defs/{n + 1}"} for key in "ab"}) for n in range(30)}
    return [mcp({"$ref": "#/$defs/0", "$defs": defs})]


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff", b"[", b"[]", b"7", b"[7]", b"{}", b"[" * 10**5, b"[" * 200 + b"]" * 200, bomb()],
    ids=range(10),
)
def test_a_file_that_cannot_be_used_is_status_2(run, content):
    result = run(content)
    assert (result.exit_code, result.stdout) == (2, "")


KEYWORDS = st.sampled_from(
    [
        "type",
        "properties",
        "required",
        "items",
        "prefixItems",
        "anyOf",
        "oneOf",
        "allOf",
        "enum",
        "const",
        "$ref",
        "description",
        "default",
        "minimum",
        "maximum",
        "maxItems",
        "minItems",
        "maxLength",
        "pattern",
        "format",
        "epsg",
        "coordinates",
    ]
)
LEAVES = st.sampled_from(
    [None, True, 0, -1, 10**400, 1.5, float("nan"), "", "#", "#/properties", "\ud800\n", "²"]
) | st.sampled_from(["object", "array", "number", "string", "null", "max 5, default 2", "x"])
JUNK = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYWORDS, inner, max_size=5),
    max_leaves=20,
)


@pytest.mark.slow
@settings(max_examples=100)
@given(JUNK, st.dictionaries(KEYWORDS, JUNK, max_size=6), st.sampled_from(PROVIDERS))
def test_any_json_gives_findings_and_never_a_traceback(run, root, inner, provider):
    tools = [mcp(root), mcp(closed({"radius": inner, "": {"type": "number"} | inner}), "\ud800")]
    assert run(tools, "--provider", provider).exit_code == 1
