import json

from support import ROOT, cli

TOOLS = ["--tools", ROOT / "generated"]
TOO_MANY = {"layer": "roads", "limit": 101}


def replay(log):
    result = cli("replay", log, *TOOLS, "--format", "json")
    return result.exit_code, json.loads(result.stdout)


def test_broken_calls_are_listed_by_field_and_version(entry, write):
    wrong = {"field": "gone", "op": "eq", "value": 1}
    log = write(
        [
            entry(),
            entry(arguments=TOO_MANY, schema_version="0.8.0"),
            *[entry(arguments=TOO_MANY, schema_version="0.9.0")] * 2,
            entry(arguments={"layer": "roads", "where": [wrong, wrong]}),
            entry(tool="retired"),
        ]
    )
    status, result = replay(log)
    assert (status, result["replayed"], result["broken"]) == (1, 6, 5)
    assert [(r["field"], r["schema_version"], r["calls"], r["line"]) for r in result["fields"]] == [
        ("limit", "0.9.0", 2, 3),
        ("limit", "0.8.0", 1, 2),
        ("where[].field", "1.0.0", 1, 5),
        ("tool", "1.0.0", 1, 6),
    ]
    assert "limit: out_of_range: 2 ok calls of version 0.9.0" in cli("replay", log, *TOOLS).stdout


def test_only_a_call_that_was_ok_fails_the_replay(entry, write):
    status, result = replay(
        write(
            [
                entry(wrong={"limit": "out_of_range"}, arguments=TOO_MANY),
                entry(wrong={"arguments": "malformed_json"}, arguments='{"layer'),
                entry(wrong={"layer": "not_in_enum"}),
                entry(wrong={"among_ref": "unknown_ref"}),
                entry(status="failed", code="timeout", arguments=TOO_MANY),
                b"torn",
            ]
        )
    )
    assert (status, result["broken"], result["broken_failed"], result["now_accepted"]) == (
        0,
        0,
        1,
        1,
    )
    assert sum(result["skipped"].values()) == 1


def test_calls_without_values_are_not_replayed(entry, write):
    log = write([entry(values_kept=False, arguments={"layer": None}), entry(arguments=None)])
    status, result = replay(log)
    assert (status, result["replayed"], result["not_replayable"]) == (0, 0, 2)
    assert "Nothing was checked" in cli("replay", log, *TOOLS).stderr


def test_a_string_that_was_decoded_then_is_decoded_now(entry, write):
    call = entry(arguments={"layer": "roads", "where": "[]"})
    assert replay(write([call]))[0] == 1
    assert replay(write([call | {"notes": [{"code": "stringified", "message": ""}]}]))[0] == 0


def test_the_tools_of_format_2_are_replayed(entry, write):
    def rank(**figure):
        return entry(tool="spatial_rank", arguments={"layer": "zoning", "figures": [figure]})

    calls = [
        rank(stat="count", ref="result:0123456789abcdef"),
        rank(stat="sum", ref="hydrants", field="pressure"),
        entry(tool="describe_layers", arguments={}),
        entry(tool="describe_layers", arguments={"layer": "roads", "field": "lanes"}),
    ]
    status, result = replay(write(calls))
    assert (status, result["replayed"], result["broken"]) == (1, 4, 2)
    assert [row["field"] for row in result["fields"]] == ["figures[].field", "field"]
