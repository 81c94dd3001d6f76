import json
import random
import tracemalloc
from html.parser import HTMLParser

import pytest

from geocontract import package
from geocontract.logs import reader, report
from support import ROOT, cli

GENERATED = ROOT / "generated"
TOOLS = ["--tools", GENERATED]


def summary(*logs, tools=GENERATED):
    result = cli("report", *logs, "--tools", tools, "--format", "json")
    assert result.exit_code == 0
    return json.loads(result.stdout)


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


@pytest.fixture(scope="module")
def stepped(entry):
    """A release at the thousandth call makes `limit` worse. `layer` is steady."""
    rng = random.Random(1)

    def call(second):
        rates = {"layer": 0.1, "limit": 0.2 if second >= 1000 else 0.02}
        wrong = {field: "wrong_type" for field, rate in rates.items() if rng.random() < rate}
        return entry(second, wrong, schema_version="2.0.0" if second >= 1000 else "1.0.0")

    return [call(second) for second in range(1200)]


def test_a_field_counts_once_in_a_call_and_without_its_indexes(entry, write):
    twice = {"where[0].value": "wrong_type", "where[1].value[2]": "bad_format"}
    calls = [entry(), entry(), entry(wrong=twice), entry(wrong={"where[3].value": "bad_format"})]
    found = summary(write([*calls, entry(tool="spatial_query"), b'{"torn']))
    assert found["fields"] == [
        {
            "tool": "find_features",
            "field": "where[].value",
            "rejections": 2,
            "calls": 4,
            "rate": 0.5,
            "codes": {"bad_format": 2, "wrong_type": 1},
        }
    ]
    assert pick(found["tools"], "tool", "rate") == [("find_features", 0.5), ("spatial_query", 0)]
    assert (found["calls"], found["skipped"]) == (5, {"torn or not JSON": 1})


def test_an_alert_says_when_and_under_which_version(stepped, write):
    log = write(stepped)
    keys = "tool", "field", "since", "schema_version", "previous_version", "ongoing"
    assert pick(summary(log)["alerts"], *keys) == [
        ("find_features", "limit", "2026-01-01T00:16:40Z", "2.0.0", "1.0.0", True)
    ]
    assert "find_features: limit: Rejections rose" in cli("report", log, *TOOLS).stdout
    assert cli("report", log, *TOOLS, "--strict").exit_code == 1


def test_a_step_that_is_over_does_not_fail_strict(stepped, entry, write):
    log = write([*stepped, *map(entry, range(1200, 2000))])
    (alert,) = summary(log)["alerts"]
    assert "2026-01-01T00:19:00Z" < alert["until"] < "2026-01-01T00:20:00Z"
    assert cli("report", log, *TOOLS, "--strict").exit_code == 0


def test_the_order_of_lines_and_files_does_not_matter(stepped, write):
    shuffled = random.Random(0).sample(stepped, len(stepped))
    assert summary(write(shuffled[:99], "a"), write(shuffled[99:], "b")) == summary(write(stepped))


def test_optional_parameters_are_counted_by_name_too(entry, write):
    found = summary(
        write(
            [
                entry(arguments={"layer": "roads", "limit": 20}),
                entry(arguments={"layer": "roads", "limit": 5}),
                entry(arguments={"layer": None, "where": None}, values_kept=False),
                entry(arguments=None, wrong={"arguments": "too_large"}),
            ]
        )
    )
    used = [row for row in found["optional"] if row["supplied"]]
    assert pick(used, "parameter", "supplied", "calls", "at_default") == [
        ("limit", 2, 3, 1),
        ("where", 1, 3, 0),
    ]
    unused = [row["parameter"] for row in found["unused"]]
    assert unused == ["among_ref", "fields", "match", "offset", "order_by", "top", "where[].part"]
    assert len(found["uncalled"]) == 6


def test_an_optional_key_inside_an_object_is_counted(entry, write, packages):
    depots = [{"open_on_sundays": True}, {}, "text"]
    log = write(entry(tool="set_delivery_area", arguments={"depot": depot}) for depot in depots)
    optional = summary(log, tools=packages("backoffice"))["optional"]
    assert ("depot.open_on_sundays", 1, 3) in pick(optional, "parameter", "supplied", "calls")


def test_invented_names_notes_failures_and_latency(entry, write):
    note = {"code": "limit_of_one", "message": ""}
    found = summary(
        write(
            [
                *(entry(duration_ms=ms) for ms in range(1, 100)),
                entry(status="failed", code="timeout", duration_ms=9000),
                entry(notes=[note], duration_ms=None),
                *[entry(wrong={"limt": "unknown_field", "sql": "unknown_field"})] * 2,
                entry(wrong={"where[1].vlue": "unknown_field"}),
                entry(tool="find_feature", wrong={"tool": "unknown_tool"}),
            ]
        )
    )
    assert pick(found["invented"], "parameter", "calls", "closest") == [
        ("limt", 2, "limit"),
        ("sql", 2, None),
        ("where[].vlue", 1, "value"),
    ]
    assert pick(found["unknown_tools"], "tool", "closest") == [("find_feature", "find_features")]
    assert pick(found["notes"], "code", "calls") == [("limit_of_one", 1)]
    assert pick(found["failures"], "code", "calls") == [("timeout", 1)]
    assert found["tools"][0]["latency_ms"] == {"p50": 50, "p95": 95, "p99": 99, "max": 9000}


def test_a_flood_of_one_off_names_neither_raises_nor_hides_an_alert(entry, write):
    flood = [entry(n, {f"k{n}": "unknown_field"}) for n in range(3000)]
    late = [entry(n, {"bbox": "unknown_field"}) for n in range(3000, 3100)]
    found = summary(write([*flood, *late]))
    assert pick(found["alerts"], "field") == [("bbox",)]
    assert len(found["fields"]) < 1100
    assert sum(row["rejections"] for row in found["fields"]) == 3100


@pytest.mark.slow
def test_a_call_leaves_only_a_few_bytes_in_memory(entry, write):
    surface = package.read(GENERATED).surface

    def peak(calls):
        log = reader.Log([write(entry(n, {"layer": "missing"}) for n in range(calls))])
        tracemalloc.start()
        try:
            report.summary(report.read(log, surface), log)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(100)  # Whatever is imported on first use.
    assert (peak(12_000) - peak(2000)) / 10_000 < 140


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def test_markup_in_a_log_stays_text(entry, write, tmp_path):
    def page(name):
        note = {"code": name, "message": name}
        named = {"tool": name, "arguments": {name: name}, "notes": [note]}
        log = write(
            [
                *(entry(n, **named) for n in range(200)),
                *(entry(n, {name: name}, **named, schema_version=name) for n in range(200, 300)),
                entry(300, {name: "unknown_field"}),
                entry(301, {"tool": "unknown_tool"}, tool=name),
                entry(302, status="failed", code=name),
            ]
        )
        printed = cli("report", log, *TOOLS, "--html", tmp_path / "page.html").stdout
        return Page(tmp_path / "page.html"), printed

    markup = "\"'></title></svg><script>x</script><img src=x onerror=x>{{ 7*7 }}"
    (plain, _), (marked, printed) = page("plain"), page(markup + "\x1b[2J")
    assert (marked.tags, marked.attributes) == (plain.tags, plain.attributes)
    assert marked.text.count(markup) > 10
    assert "svg" in plain.tags
    assert not {"script", "link"} & plain.tags
    assert not {"src", "href"} & plain.attributes
    assert "\\x1b[2J" in printed


def test_the_page_never_replaces_the_log_and_a_bad_path_is_status_2(entry, write, tmp_path):
    log = write([entry()])
    for page in (log, tmp_path / "absent/page.html"):
        assert cli("report", log, *TOOLS, "--html", page).exit_code == 2
    assert json.loads(log.read_text()) == entry()


def test_the_keys_of_a_ranks_figures_are_counted(entry, write):
    figures = [
        {"stat": "count", "ref": "hydrants", "radius": 5},
        {"stat": "own", "field": "area_m2"},
    ]
    arguments, wrong = (
        {"layer": "zoning", "figures": figures},
        {"figures[0].radius": "unknown_field"},
    )
    found = summary(write([entry(tool="spatial_rank", arguments=arguments, wrong=wrong)]))
    used = [row["parameter"] for row in found["optional"] if row["supplied"]]
    assert used == ["figures[].field", "figures[].ref"]
    assert pick(found["invented"], "parameter", "closest") == [("figures[].radius", "radius_m")]


def test_unions_are_looked_into_and_the_keys_of_a_map_are_not_shown(entry, write, packages):
    action = {"kind": "move", "fast": True, "stepps": 2}
    calls = [
        entry(
            tool="shapes", arguments={"action": action}, wrong={"action.stepps": "unknown_field"}
        ),
        entry(tool="book", arguments={}, wrong={"tags.ann@example.com": "bad_length"}),
    ]
    ran = cli("report", write(calls), "--tools", packages("wide"), "--format", "json")
    found = json.loads(ran.stdout)
    assert [row["parameter"] for row in found["optional"] if row["supplied"]] == ["action.fast"]
    assert pick(found["invented"], "parameter", "closest") == [("action.stepps", "steps")]
    assert {row["field"] for row in found["fields"]} == {"action.stepps", "tags"}
    assert "example.com" not in ran.stdout
