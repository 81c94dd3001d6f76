"""`init --from-tools` on the habits of hand-written definitions."""

import json
import re

import jsonschema
import pytest
import yaml

import support
from geocontract.from_tools import pattern_samples
from geocontract.spec.resolve import PROVIDERS
from support import cli, faults

TEXT = {"type": "string"}
NODE = {"type": "object", "properties": {"name": TEXT, "next": {"$ref": "#/$defs/node"}}}
CLOSED = {"type": "object", "properties": {"n": TEXT}, "additionalProperties": False}
LONG = " ".join(f"Sentence {n} says more." for n in range(90))


def tool(name, required=(), more=None, root=None, /, **properties):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    about = {"name": name, "description": "Does it.", "inputSchema": schema | (root or {})}
    return about | (more or {})


def doubling():
    pairs = ({key: {"$ref": f"#/$defs/{n + 1}"} for key in "ab"} for n in range(30))
    return {"$defs": {str(n): {"allOf": list(pair.values())} for n, pair in enumerate(pairs)}}


TOOLS = [
    tool("page", limit={"type": "integer"}, width={"type": "number", "minimum": 0}, q=TEXT),
    tool("prose", (), {"description": "Gives 50 of /users/{id} or {{id}}.\n# Not: a key\0"}),
    tool("long", (), {"description": LONG}),
    tool("coded", ["id"], id=TEXT | {"pattern": r"^(ord|inv)_\d{3}[a-f]+$", "minLength": 12}),
    tool("mail", to=TEXT | {"format": "email", "pattern": r"^(?!\.).+$"}),
    tool("tree", (), None, {"$defs": {"node": NODE}}, top={"$ref": "#/$defs/node"}),
    tool("set", tags={"type": "array", "items": TEXT, "uniqueItems": True}),
    tool("pair", at={"type": "array", "items": [{"type": "number"}] * 2, "additionalItems": False}),
    tool("files.read", **{"$filter": TEXT, "a.b": TEXT, "a_b": TEXT}),
    tool("Page"),
    tool("either", (), None, {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, a=TEXT, b=TEXT),
    tool("stale", n={"type": "integer", "maximum": 5, "default": 9, "examples": ["x"]}),
    tool("old", n={"type": "number", "minimum": 0, "exclusiveMinimum": True}),
    tool("drop", (), {"annotations": {"destructiveHint": True, "title": "Drop it"}}),
    tool(
        "look",
        (),
        {
            "annotations": {"readOnlyHint": True, "openWorldHint": False},
            "outputSchema": {"type": "object", "properties": {"n": TEXT}, "required": ["n"]},
            "_meta": {"ui": {"resourceUri": "ui://look"}},
        },
    ),
    tool(
        "shut",
        (),
        {
            "annotations": {"readOnlyHint": False},
            "outputSchema": CLOSED,
        },
    ),
    tool("scalar", (), None, {"type": "string"}),
    tool("never", ["a"], a=False),
    tool("endless", (), None, doubling(), a={"$ref": "#/$defs/0"}),
]


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    (folder / "shop.json").write_text(json.dumps({"tools": TOOLS}))
    result = cli("init", "--from-tools", folder / "shop.json", "--spec", folder / "spec.yaml")
    assert result.exit_code == 0, result.output
    text = (folder / "spec.yaml").read_text(encoding="utf-8")
    return text, result.stderr, support.load(support.generate(text, folder / "generated"))


def test_a_missing_bound_is_marked_and_never_invented(imported):
    text, _, toolset = imported
    assert faults(toolset, "page", {"limit": -(10**9), "width": 1e30, "q": "x" * 10**5}) == {}
    assert toolset.validate("page", {}).arguments.limit is None
    assert faults(toolset, "page", {"width": -1}) == {"width": "out_of_range"}
    assert yaml.safe_load(text)["tools"]["page"]["ignore"] == ["unbounded", "unit-in-name"]
    assert re.search(r"# TODO: `q` takes any text.*\n +q:", text)


def test_a_description_stays_text(imported):
    text, _, toolset = imported
    told = {each["name"]: each["description"] for each in toolset.definitions("anthropic")}
    assert told["prose"].startswith("Gives 50 of /users/{id} or {{id}}. # Not: a key")
    assert LONG.startswith(told["long"]) and told["long"].endswith("says more.")
    assert "89 says more." in text


@pytest.mark.parametrize(
    "warning",
    [
        "Check long: its description is cut",
        "Check mail.to: the pattern",
        "Check tree.top.next: `#/$defs/node` is recursive",
        "Check set.tags: `uniqueItems` is not checked",
        "Check files_read: it was `files.read`",
        "Check files_read.filter: it was `$filter`",
        "Check files_read.a_b_2: it was `a.b`",
        "it was `Page`",
        "Check look: its `_meta` is left out",
        "Left out the tool `scalar`: its arguments are not an object",
        "Left out the tool `never`: no call can meet its schema",
        "Left out the tool `endless`: its references expand",
    ],
)
def test_what_is_not_carried_is_named(imported, warning):
    assert warning in imported[1]


def test_it_costs_only_that_tool(imported):
    _, warnings, toolset = imported
    assert len(toolset.definitions("mcp")) == len(TOOLS) - 3
    assert len(warnings.splitlines()) == 12


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("coded", {"id": "inv_123abcde"}, {"id": "inv_123a"}),
        ("mail", {"to": "a@example.com"}, {"to": "a"}),
        ("tree", {"top": {"next": {"next": {}}}}, {"top": {"name": 1}}),
        ("pair", {"at": [1, 2]}, {"at": [1, 2, 3]}),
        ("either", {"b": ""}, {"a": "", "b": ""}),
        ("stale", {}, {"n": 9}),
        ("old", {"n": 0.1}, {"n": 0}),
    ],
)
def test_a_constraint_is_carried(imported, name, right, wrong):
    assert not faults(imported[2], name, right)
    assert faults(imported[2], name, wrong)


def test_only_a_tool_that_says_so_is_taken_to_read(imported):
    tools = yaml.safe_load(imported[0])["tools"]
    assert [tools[n].get("effect") for n in ("page", "drop", "look")] == [
        "write",
        "destructive",
        None,
    ]
    assert tools["drop"]["title"] == "Drop it"
    assert tools["look"]["returns"]["parameters"] == {"n": {"type": "string"}}


def test_hints_are_kept_as_mcp_reads_them(imported):
    hints = {each["name"]: each["annotations"] for each in imported[2].definitions("mcp")}
    assert [hints[name]["openWorldHint"] for name in ("look", "page")] == [False, True]
    assert hints["shut"]["destructiveHint"]


def test_a_result_is_as_open_as_its_schema(imported):
    toolset, returned = imported[2], {"n": "one", "more": 2}
    told = {each["name"]: each for each in toolset.definitions("mcp")}
    with toolset.connect(handlers=dict.fromkeys(told, lambda *_: returned)) as runner:
        answer = runner.call("look", {})
        assert answer["result"] == returned
        jsonschema.validate(answer, told["look"]["outputSchema"])
        assert runner.call("shut", {})["status"] == "failed"


def test_nothing_is_said_of_leaving_out_what_is_plainly_optional(imported):
    assert "not set" not in json.dumps(imported[2].definitions("anthropic"))


@pytest.mark.slow
@pytest.mark.parametrize("provider", PROVIDERS)
def test_every_provider_s_list_is_read(toolsets, tmp_path, provider):
    original = toolsets("backoffice")
    (tmp_path / "t.json").write_text(json.dumps(original.definitions(provider)))
    assert cli("init", "--from-tools", tmp_path / "t.json", "--spec", tmp_path / "s").exit_code == 0
    again = support.load(support.generate((tmp_path / "s").read_text(), tmp_path / "generated"))
    assert len(again.definitions("mcp")) == len(original.definitions("mcp"))
    call = {"customer_id": "c-1", "status": "open", "limit": 3}
    assert faults(again, "search_orders", call) == {}
    assert faults(again, "search_orders", call | {"status": "lost"}) == {"status": "not_in_enum"}


def test_a_provider_that_cannot_take_a_tool_is_left_out(tmp_path):
    (tmp_path / "t.json").write_text(json.dumps([tool("get", **{"api-key": TEXT})]))
    result = cli("init", "--from-tools", tmp_path / "t.json", "--spec", tmp_path / "s")
    assert "Left out the provider `gemini-openapi`" in result.stderr
    assert "providers/mcp.json" in support.files_of((tmp_path / "s").read_text())


@pytest.mark.parametrize("content", ["", "[]", json.dumps([tool("never", ["a"], a=False)])])
def test_nothing_is_written_if_nothing_can_be_imported(tmp_path, content):
    (tmp_path / "t.json").write_text(content)
    assert cli("init", "--from-tools", tmp_path / "t.json", "--spec", tmp_path / "s").exit_code == 2
    assert not (tmp_path / "s").exists()


def test_data_and_tools_are_not_given_together(tmp_path, monkeypatch):
    (tmp_path / "t.json").write_text(json.dumps([tool("ping")]))
    flags = ["--from-tools", tmp_path / "t.json", "--spec", tmp_path / "s"]
    assert cli("init", tmp_path, *flags).exit_code == 2
    monkeypatch.setenv("GEOCONTRACT_DATA", str(tmp_path))
    assert cli("init", *flags).exit_code == 0


@pytest.mark.parametrize(
    "pattern",
    [
        r"^[^/]+/[^/]+$",
        r"^#?([0-9a-f]{3}){1,2}$",
        r"\.png$",
        r"^\+[1-9]\d{1,14}$",
        r"^[\u4e00-\u9fff]+$",
    ],
)
def test_a_made_up_text_matches_its_pattern(pattern):
    assert re.search(pattern, pattern_samples.matching(pattern, 3, 8))
