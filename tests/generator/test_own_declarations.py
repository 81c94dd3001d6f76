"""How `types`, `one_of`, `returns` and the rest are read, and what is generated from them."""

import json

import pytest

from geocontract.spec.diagnostics import SpecError
from support import HEAD, files_of


def tool(parameters, more="", types=""):
    return f"{HEAD}types: {{{types}}}\ntools:\n  t:\n    parameters: {{{parameters}}}\n    {more}\n"


def holder(kind, names="a"):
    return f"{{type: object, parameters: {{{', '.join(f'{n}: {{type: {kind}}}' for n in names)}}}}}"


FLAG = "{type: boolean}"
BOMB = ", ".join(f"t{n}: {holder(f't{n + 1}', 'abcdefgh')}" for n in range(9)) + f", t9: {FLAG}"
LAYER = "\nlayers: {a: {description: d, geometry: point, epsg: 4326, extent: [10, 50, 11, 51]}}"
ONE_ERROR = [
    (tool("n: {type: contac}", types=f"contact: {FLAG}"), "bad-value", "`contact`"),
    (tool("n: {type: a}, m: {type: a}", types="a: {type: integr}"), "bad-value", "`integer`"),
    (tool("", types="unused: {type: integr}"), "bad-value", "`integer`"),
    (tool("", types=f"string: {FLAG}"), "bad-name", "reserved"),
    (tool("n: {type: a}", types=f"a: {holder('b')}, b: {holder('a')}"), "bad-value", "itself"),
    (tool("n: {type: t0}", types=BOMB), "too-large", "10,000"),
    (tool("n: {type: a}", types="a: {type: string}"), "unbounded", "`n`"),
    (tool("n: {type: a, max_length: 3}", types=f"a: {FLAG}"), "bad-value", "does not apply"),
    (tool("n: {type: a, default: 3}", types=f"a: {FLAG}"), "bad-value", "this default"),
    (
        tool("n: {type: d}", types="d: {type: number, unit: m, min: 0, max: 1}"),
        "unit-in-name",
        "n_m",
    ),
    (tool("n: {one_of: []}"), "bad-value", "is empty"),
    (tool(f"n: {{anyOf: [{FLAG}]}}"), "unknown-key", "`one_of`"),
    (tool("n: {one_of: [{type: boolean, default: true}]}"), "bad-value", "on `n` itself"),
    (tool(f"n: {{one_of: [{FLAG}, {{type: string}}]}}"), "unbounded", "max_length"),
    (tool("n: {type: boolean, default: null}"), "bad-value", "`nullable: true`"),
    (tool(f"n: {{type: map, items: {FLAG}}}"), "unbounded", "max_items"),
    (tool("n: {type: map, max_items: 1}"), "missing-key", "`items`"),
    (tool("n: {type: any}"), "unbounded", "any value"),
    (tool("n: {type: number, min: 0, exclusive_min: 0, max: 1}"), "bad-value", "not both"),
    (tool("n: {type: number, exclusive_min: 1, max: 1}"), "bad-value", "no number"),
    (tool("limit: {type: integer, bound: null}"), "unbounded", "any number"),
    (tool("n: {type: ref}"), "missing-key", "add `layers`"),
    (tool("n: {type: ref, layer: b}", LAYER), "unknown-name", "layer `b`"),
    (tool("n: {type: ref, omitted: x, example: 'b:1'}", LAYER), "bad-example", "unknown_ref"),
    (
        tool("n: {type: bbox, example: {west: 0, south: 2, east: 1, north: 1}, omitted: x}"),
        "bad-example",
        "South",
    ),
    (
        tool(
            f"n: {{type: object, parameters: {{a: {FLAG}}}, rules: [{{when: {{b: 1}}, note: x}}]}}"
        ),
        "unknown-name",
        "`b`",
    ),
    (tool("", "returns: {type: object}"), "missing-key", "`type: map`"),
    (tool(f"a-b: {FLAG}"), "provider-limit", "gemini-openapi"),
    (tool("", "\nextent: [50, 10, 51, 200]"), "bad-value", "degrees"),
    (f"{HEAD}tools: {{t: {{operation: find, returns: {FLAG}}}}}{LAYER}", "bad-value", "own answer"),
]


@pytest.mark.parametrize(("spec", "rule", "said"), ONE_ERROR, ids=range(len(ONE_ERROR)))
def test_one_error_gives_one_message(spec, rule, said):
    with pytest.raises(SpecError) as raised:
        files_of(spec)
    (found,) = raised.value.diagnostics
    assert (found.rule, said in found.message) == (rule, True), found


def test_mcp_hosts_get_the_title_the_hint_and_the_result(toolsets):
    _, book, notify, *_ = toolsets("wide").definitions("mcp")
    assert (book["title"], book["annotations"]["idempotentHint"]) == ("Book a survey", True)
    assert "title" not in notify
    result = book["outputSchema"]["properties"]["result"]
    assert result["required"] == ["booking", "day", "limit"]
    assert result["properties"]["limit"]["type"] == ["integer", "null"]
    assert "maximum" not in result["properties"]["limit"]


def test_the_rules_of_an_object_are_put_in_words(toolsets):
    contact = toolsets("wide").definitions("mcp")[1]["inputSchema"]["properties"]["contact"]
    assert "Give exactly one of email and phone." in contact["properties"]["phone"]["description"]
    assert contact["properties"]["name"]["description"].startswith("At most 80 letters.")


@pytest.mark.parametrize(
    ("parameters", "more", "shown"),
    [
        ("n: {type: string, max_length: 9}", "", None),
        ("n: {type: integer, min: 0, max: 9}", "", None),
        ("n: {type: geometry}", "", None),
        ("n: {type: array, max_items: 1, items: {type: string, format: date}}", "", None),
        ("n: {type: string, max_length: 9}", "example: {n: bakery}", {"n": "bakery"}),
        ("n: {type: string, max_length: 9, example: bakery}", "", {"n": "bakery"}),
        ("n: {type: string, values: [a]}, m: {type: geometry, omitted: x}", "", {"n": "a"}),
    ],
)
def test_a_model_is_shown_no_example_that_was_made_up(parameters, more, shown):
    files = files_of(tool(parameters, more) + "providers: [anthropic, mcp]")
    (anthropic,), (mcp,) = (json.loads(files[f"providers/{n}.json"]) for n in ("anthropic", "mcp"))
    assert anthropic.get("input_examples") == (shown and [shown])
    assert ("Example" in mcp["description"]) == bool(shown)


def test_the_axis_order_gives_way_to_a_description_that_has_no_room():
    files = files_of(tool("n: {type: geometry}", f"description: {'a' * 990}"))
    assert json.loads(files["providers/mcp.json"])[0]["description"] == "a" * 990 + "."
