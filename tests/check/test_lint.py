"""`lint` on a spec. Each rule has a spec that breaks it and a near miss that does not."""

import json
import re

import pytest

from geocontract.check.rules import RULES, SEVERITIES
from geocontract.spec import syntax
from support import HEAD, ROOT, cli, files_of, spec_path, spec_text

FLAG = "{type: boolean, description: A flag.}"
MAYBE = "{type: boolean, default: false, description: A flag.}"
WORDS = ["apples", "bridges", "clouds", "drums", "engines", "forests", "glaciers"]
EXAMPLE = "missing-example"
HANDWRITTEN_ONLY = {"open-object", "unbounded-length", "description-mismatch", "not-portable"}


def tool(parameters="", more="", name="act", description="Does it."):
    return f"  {name}: {{description: '{description}', parameters: {{{parameters}}}, {more}}}\n"


def spec(*tools, top=""):
    return f"{HEAD}{top}\ntools:\n{''.join(tools) or tool()}"


def one(parameter, more="", top=""):
    """A spec with one described parameter, given up to its closing brace."""
    return spec(tool(f"{parameter}, description: It.}}", more), top=top)


def many(count, declaration):
    return ", ".join(f"p{index}: {declaration}" for index in range(count))


def named(*names):
    return spec(
        *(tool(name=n, description=f"Handles {w}.") for n, w in zip(names, WORDS, strict=False))
    )


def nested(levels):
    inner = f"x: {FLAG}"
    for _ in range(levels):
        inner = f"x: {{type: object, description: It., parameters: {{{inner}}}}}"
    return spec(tool(inner))


def listing(count):
    return one(f"kind: {{type: integer, values: {list(range(count))}")


def items(most):
    return one(f"ids: {{type: array, max_items: {most}, items: {{type: boolean}}")


def long_text(most):
    return one(f"text: {{type: string, max_length: {most}")


def wordy(length):
    return spec(tool(f"x: {{type: boolean, description: {'o' * length}}}"))


def briefed(length, provider="anthropic"):
    return spec(top=f"description: {'o' * length}\nproviders: [{provider}]")


def asking(file):
    wells = "{description: Wells., geometry: point, epsg: 4326, extent: [0, 0, 1, 1]}"
    more = f"sql: {file}, returns: {{layer: wells}}"
    return spec(tool(more=more), top=f"layers: {{wells: {wells}}}")


def with_field(declared, top=""):
    return f"{HEAD}{top}\nlayers: {{wells: {LAYER[:-1]}, fields: {{{declared}}}}}}}"


SEVEN = spec_text("world").replace("format: 1", "format: 2")
NUMBER = "type: number, min: 0, max: 9"
TEXT = "type: string, max_length: 99"
CODE = f"{TEXT}, pattern: '^c-[0-9]+$'"
ORDERS = "List the open orders of one customer, newest first, with totals."
BY_KIND = f"kind: {{type: string, values: [a, b], description: It.}}, {many(2, MAYBE)}"
LONG_VALUES = [word * 50 for word in WORDS]
LAYER = "{description: It., geometry: point, epsg: 4326, extent: [10, 50, 11, 51]}"
LAYERS = f"layers: {{wells: {LAYER}, pumps: {LAYER}}}"

TYPES = "types: {flag: {type: boolean}, switch: {type: flag}}"

KINDS = "types: {kind: {type: string, values: [a, b]}}"
SERVICE = "services: {router: {url: {env: ROUTER}}}"

CASES = [
    ("summed-rate", with_field("avgAge: {type: number}"), with_field("rated: {type: number}")),
    *(
        ("summed-rate", with_field("rate: {type: number}"), with_field(f"rate: {{type: {more}}}"))
        for more in ("string", "number, additive: true", "number, additive: false")
    ),
    ("unused-type", with_field("", KINDS), with_field("kind: {type: kind}", KINDS)),
    (
        "unused-service",
        spec(top=SERVICE),
        spec(tool(more="http: {service: router}, returns: {type: integer}"), top=SERVICE),
    ),
    ("bare-table", asking("bare.sql"), asking("braced.sql")),
    ("bad-yaml", spec(top="name: twice"), spec()),
    ("bad-yaml", "tools: [", spec()),
    ("too-large", spec(top=f"description: {'[' * 60}{']' * 60}"), nested(3)),
    ("unknown-key", spec(top="lint: {max_tool: 9}"), spec(top="lint: {max_tools: 9}")),
    ("missing-key", HEAD, spec()),
    ("bad-value", spec(top="lint: {max_tools: -1}"), spec(top="lint: {max_tools: 1}")),
    ("bad-name", spec(top="constants: {a-b: 1}"), spec(top="constants: {a_b: 1}")),
    ("unknown-name", spec(top="lint: {ignore: mode-flg}"), spec(top="lint: {ignore: mode-flag}")),
    ("unknown-name", spec(top="lint: {ignore: unbounded}"), spec(tool(more="ignore: unbounded"))),
    (
        "unknown-name",
        spec(top="lint: {ignore_only: {mode-flag: [akt]}}"),
        spec(top="lint: {ignore_only: {mode-flag: [act]}}"),
    ),
    ("unbounded", one("n: {type: number"), one(f"n: {{{NUMBER}")),
    ("unit-in-name", one(f"radius: {{{NUMBER}"), one(f"radius_m: {{{NUMBER}")),
    ("typed-number", spec(tool(description="Gives 5.")), spec(tool(description="Gives UTF-8."))),
    ("provider-limit", spec(tool(description="o" * 1100)), spec(tool(description="o" * 900))),
    ("bad-example", one(f"n: {{{NUMBER}, example: 10"), one(f"n: {{{NUMBER}, example: 9")),
    ("bad-example", one(f"id: {{{CODE}"), one(f"id: {{{CODE}, example: c-1")),
    ("bad-example", one(f"id: {{{CODE}"), one(f"id: {{{CODE}", "example: {id: c-1}")),
    ("bad-example", one(f"id: {{{CODE}"), one(f"id: {{{CODE}, omitted: any")),
    ("too-many-tools", named(*WORDS), named(*WORDS[:6])),
    ("too-many-tools", named(*WORDS), named(*WORDS[:6]) + tool(more="deprecated: use drums")),
    (
        "too-many-tools",
        named("a", "b") + "lint: {max_tools: 1}",
        named(*WORDS) + "lint: {max_tools: 7}",
    ),
    ("confusable-tools", named("get_order", "get_orders"), named("get_order", "set_order")),
    ("confusable-tools", named("find_order", "search_order"), named("find_order", "find_user")),
    ("confusable-tools", named("map_colour", "map_color"), named("spatial_join", "spatial_clip")),
    ("confusable-tools", named("getUser", "user_get_v2"), named("subscribe", "unsubscribe")),
    (
        "confusable-tools",
        spec(tool(description=ORDERS), tool(name="b", description=ORDERS.replace("new", "old"))),
        spec(tool(description=ORDERS), tool(name="b", description="List one customer by name.")),
    ),
    ("missing-description", spec(tool(description="")), spec()),
    ("missing-description", spec(tool("x: {type: boolean}")), items(3)),
    (
        "long-description",
        spec(tool(description="One. Two! Three? Four.")),
        spec(tool(description="One, e.g. this. Two, as in a.b. Three.")),
    ),
    (
        "long-description",
        spec(tool(f"n: {{{NUMBER}, description: A. B. C. D.}}")),
        spec(tool(f"n: {{{NUMBER}, default: 1, description: A. B. C.}}")),
    ),
    ("long-prompt", briefed(20_000), briefed(19_000)),
    ("provider-risk", briefed(4100, "mcp"), briefed(4000, "mcp")),
    (
        "provider-risk",
        spec_text("world").replace("description: ", f"description: {'o' * 4000}", 1),
        SEVEN.replace("description: ", f"description: {'o' * 4000}", 1),
    ),
    ("too-many-tools", SEVEN + "lint: {max_tools: 5}", SEVEN),
    ("too-many-parameters", SEVEN + "lint: {max_parameters: 10}", SEVEN),
    ("too-many-parameters", spec(tool(many(9, FLAG))), spec(tool(many(8, FLAG)))),
    ("too-many-optional", spec(tool(many(8, MAYBE))), spec(tool(many(7, MAYBE)))),
    ("long-enum", listing(21), listing(20)),
    (
        "long-enum",
        listing(3) + "lint: {max_values: 2}",
        spec_text("world") + "lint: {max_values: 2}",
    ),
    ("geometry-as-text", one(f"area_wkt: {{{TEXT}"), one(f"polygon_id: {{{TEXT}")),
    (
        "geometry-as-text",
        one(f"place: {{{TEXT}, example: POINT(1 2)"),
        one(f"place: {{{TEXT}, example: West Point (NY)"),
    ),
    (
        "mode-flag",
        one("mode: {type: string, values: [near, count]"),
        one("travel_mode: {type: string, values: [walk, drive]"),
    ),
    (
        "mode-flag",
        one("what: {type: string, values: [create, delete]"),
        one("what: {type: string, values: [list, table]"),
    ),
    (
        "mode-flag",
        spec(
            tool(BY_KIND, "rules: [{when: {kind: a}, require: p0}, {when: {kind: b}, require: p1}]")
        ),
        spec(tool(BY_KIND, "rules: [{when: {kind: a}, require: p0}]")),
    ),
    (
        "full-example",
        spec(tool(many(2, MAYBE), "example: {p0: true, p1: false}")),
        spec(tool(many(2, MAYBE), "example: {p0: true}")),
    ),
    (
        "full-example",
        spec(tool(BY_KIND, "example: {kind: a, p0: true, p1: true}")),
        spec(
            tool(
                BY_KIND,
                "example: {kind: a, p0: true, p1: true}, "
                "rules: [{when: {kind: a}, require: [p0, p1]}]",
            )
        ),
    ),
    (
        "optional-frame",
        one("srid: {type: integer, values: [4326, 3857], default: 4326"),
        one("output_srid: {type: integer, values: [4326, 3857], default: 4326"),
    ),
    ("unused-layer", spec(top=LAYERS), spec(tool(), "  find: {operation: find}", top=LAYERS)),
    (EXAMPLE, one(f"name: {{{TEXT}"), one(f"name: {{{TEXT}, example: Ada")),
    (EXAMPLE, one(f"n: {{{NUMBER}"), one(f"n: {{{NUMBER}", "example: {n: 2}")),
    (EXAMPLE, one("at: {type: geometry"), one("at: {type: geometry, omitted: anywhere")),
    ("unused-type", spec(top=TYPES), one("x: {type: switch", top=TYPES)),
    ("unused-type", spec(top=TYPES), spec(tool(more="returns: {type: switch}"), top=TYPES)),
    (
        "missing-description",
        one("x: {one_of: [{type: object, parameters: {y: {type: boolean}}}]"),
        one("x: {one_of: [{type: bbox}, {type: boolean}]"),
    ),
    (
        "geometry-as-text",
        one(f"polygon: {{{TEXT}"),
        one("polygon: {type: ref", top=LAYERS),
    ),
    (
        "unused-layer",
        one("x: {type: ref, layer: wells", top=LAYERS),
        one("x: {type: region", top=LAYERS),
    ),
    ("unused-layer", spec(top=LAYERS), HEAD + LAYERS),
    (
        "unused-layer",
        spec("  wells: {operation: find, layers: [wells]}", top=LAYERS),
        spec("  wells: {operation: query, layers: [wells]}", top=LAYERS),
    ),
    (
        "unused-layer",
        spec("  wells: {operation: summarise, layers: [wells], omit: [per_ref]}", top=LAYERS),
        spec("  wells: {operation: summarise, layers: [wells]}", top=LAYERS),
    ),
    (
        "unused-bound",
        spec(top="bounds: {n: {min: 0, max: 1}}"),
        one("n: {type: number", top="bounds: {n: {min: 0, max: 1}}"),
    ),
    (
        "unused-unit",
        one(f"flow_gpm: {{{NUMBER}", top="units: {custom: {gpm: gallons}}"),
        one(f"flow_gpm: {{{NUMBER}, unit: gpm", top="units: {custom: {gpm: gallons}}"),
    ),
    ("provider-risk", nested(5), nested(4)),
    ("provider-risk", nested(5), nested(5) + "providers: [anthropic]"),
    ("provider-risk", items(961), items(960)),
    ("provider-risk", long_text(2000), long_text(1999)),
    ("provider-risk", long_text(2000), long_text(2000) + "providers: [anthropic]"),
    ("provider-risk", wordy(5000), wordy(4500)),
    (
        "provider-risk",
        one(f"kind: {{type: string, values: {LONG_VALUES}"),
        one(f"kind: {{type: string, values: {LONG_VALUES[:5]}"),
    ),
]


@pytest.fixture
def lint(tmp_path):
    (tmp_path / "bare.sql").write_text("SELECT fid AS id FROM wells")
    (tmp_path / "braced.sql").write_text("SELECT id FROM {wells}")

    def run(text, *flags, name="spec.yaml"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return cli("lint", tmp_path / name, *flags)

    return run


def rules_of(result):
    return [finding["rule"] for finding in json.loads(result.stdout)]


@pytest.mark.parametrize(("rule", "breaks", "keeps"), CASES, ids=[case[0] for case in CASES])
def test_a_rule_fires_and_spares_a_near_miss(lint, rule, breaks, keeps):
    # Few of these small specs have an example.
    flags = ["--format", "json", *(["--ignore", EXAMPLE] if rule != EXAMPLE else [])]
    result = lint(breaks, *flags)
    assert set(rules_of(result)) == {rule}
    assert result.exit_code == (SEVERITIES[rule] == "error")
    assert rules_of(lint(keeps, *flags)) == []


def test_every_rule_has_a_case():
    assert {case[0] for case in CASES} == {*RULES["error"], *RULES["warning"]} - HANDWRITTEN_ONLY


@pytest.mark.parametrize("name", ["demo", "cambridge", "world"])
def test_the_example_specs_are_clean(name):
    assert cli("lint", spec_path(name), "--strict").exit_code == 0


def test_the_shop_has_a_long_email_and_an_area_with_no_example():
    email, area = json.loads(cli("lint", spec_path("backoffice"), "--format", "json").stdout)
    assert "`send_email` has a text or array of length 20000" in email["message"]
    assert "no example of `set_delivery_area`" in area["message"]


def test_a_warning_inside_a_type_is_given_once_at_its_declaration(lint):
    text = spec(
        tool(many(2, "{type: pair, description: It.}")),
        top="types:\n  pair: {type: object, parameters: {x: {type: boolean}}}",
    )
    (found,) = json.loads(lint(text, "--format", "json").stdout)
    assert (found["rule"], found["line"]) == ("missing-description", 5)


def test_the_advised_unit_is_the_described_one(lint):
    text = spec(tool(f"duration: {{{NUMBER}, description: How long in days.}}"))
    assert "rename it to `duration_days` and set `unit: days`\n" in lint(text).stdout


def test_sizes_are_those_of_the_generated_definitions():
    sent = json.loads((ROOT / "generated/providers/anthropic.json").read_bytes())
    size = len(json.dumps(sent, separators=(",", ":"), ensure_ascii=False).encode())
    assert re.search(rf"anthropic +{size:,}\n", cli("lint", spec_path("demo")).stdout)


def test_errors_and_warnings_come_in_one_run_with_their_places(lint):
    text = spec(
        tool("n: {type: number, description: It., example: 1}"), tool(name="b", description="")
    )
    found = json.loads(lint(text, "--format", "json").stdout)
    assert [(f["rule"], f["severity"], f["line"], f["column"]) for f in found] == [
        ("unbounded", "error", 6, 47),
        ("missing-description", "warning", 7, 3),
    ]


def test_a_faulty_tool_does_not_make_its_bound_look_unused(lint):
    text = one("n: {type: nmber", top="bounds: {n: {min: 0, max: 1}}")
    assert rules_of(lint(text, "--format", "json")) == ["bad-value"]


def test_a_mistyped_example_that_a_rule_compares_is_only_an_error(lint):
    more = "example: {n: a}, rules: [{when: {n: {lt: 1}}, note: Low.}]"
    assert rules_of(lint(one(f"n: {{{NUMBER}", more), "--format", "json")) == ["bad-example"]


def test_warnings_fail_only_when_strict_and_can_be_switched_off(lint):
    text = spec(tool(description=""), tool(name="b", description=""))
    assert (lint(text).exit_code, lint(text, "--strict").exit_code) == (0, 1)
    assert lint(text, "--strict", "--ignore", "missing-description").exit_code == 0
    assert lint(text + "lint: {ignore: [missing-description]}", "--strict").exit_code == 0
    only = lint(text + "lint: {ignore_only: {missing-description: [act]}}").stdout
    assert "`b` has no description" in only
    assert "`act`" not in only


def test_unusable_input_is_status_2(lint, tmp_path):
    assert cli("lint", tmp_path / "absent.yaml").exit_code == 2
    assert lint(spec(), "--ignore", "unbounded").exit_code == 2
    assert lint(spec(), "--provider", "mcp").exit_code == 2


def test_an_annotation_is_one_line_whatever_the_spec_says(lint):
    result = lint(spec(top='"100%\\n::error::x": 1'), "--format", "github", name="a,b.yaml")
    (line,) = result.stdout.splitlines()
    assert re.fullmatch(r"::error file=.*a%2Cb\.yaml,line=4,col=1,title=unknown-key::.*", line)
    assert "100%25%0A::error::x" in line


def test_settings_change_nothing_that_is_generated():
    assert files_of(spec()) == files_of(spec(top="lint: {max_tools: 1, ignore: [mode-flag]}"))


def test_the_docs_give_each_rule_under_its_severity():
    text = "".join((ROOT / f"docs/{page}.md").read_text("utf-8") for page in ("lint", "diff"))
    rows = re.findall(rf"(?m)^\| (`.*`) \| ({'|'.join(RULES)}) \|", text)
    listed = {rule: grade for rules, grade in rows for rule in re.findall(r"[a-z-]+", rules)}
    assert listed == SEVERITIES


def test_the_docs_give_each_threshold_with_its_default():
    text = (ROOT / "docs/lint.md").read_text(encoding="utf-8")
    for name, field in syntax.Lint.model_fields.items():
        assert not name.startswith("max_") or f"  {name}: {field.default} " in text
