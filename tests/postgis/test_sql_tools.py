"""Tools in SQL, from the spec to the answer."""

import json
import subprocess

import jsonschema
import pytest
import shapely
import yaml

import datasets
import support
from backends.oracle import GEOD, reproject
from backends.test_real_data import load
from datasets import Layer, ids, ok, ref, region
from geocontract import Scope
from servers import execute

X, Y = 500_000, 6_650_000
# Plot n is a square of side 10n m, and they stand in a row, 100 m apart.
PLOTS = [shapely.box(X + 100 * n, Y, X + 110 * n, Y + 10 * n) for n in range(1, 7)]
OWNERS = ["Ann", "O'Neil; DROP TABLE plots --", "Ann", ":owner", "Bo", None]
LAYERS = {
    "plots": Layer("polygon", 32633, PLOTS, {"owner": ("string", OWNERS)}, {"label": "owner"}),
    "wards": Layer("polygon", 32633, [shapely.box(X + 150, Y - 5, X + 450, Y + 99)]),
}
TEXT = {"type": "string", "max_length": 80, "omitted": "any"}
AREA = {"type": "region", "description": "Where."}
COUNT = {"columns": {"plots": {"type": "integer"}}}
VALUES = {
    "text": TEXT,
    "day": {"type": "string", "format": "date", "omitted": "none"},
    "days": {"type": "integer", "min": 0, "max": 9, "default": 2},
    "shares": {"type": "array", "max_items": 3, "items": {"type": "number", "min": 0, "max": 9}},
    "box": {"type": "bbox", "omitted": "none"},
    "tags": {"type": "map", "max_items": 2, "items": {"type": "boolean"}, "omitted": "none"},
}
ECHOED = {"text": "string", "query": "date", "total": "number", "east": "number", "a": "boolean"}
TOOLS = {
    "large_plots": (
        """SELECT p.id, ST_Perimeter(ST_Transform(p.geom, 4326)::geography) AS perimeter_m
        FROM {plots} p WHERE ST_Intersects(p.geom, ST_Transform(:area, 32633))
          AND (:owner IS NULL OR owner = :owner) AND '%:no {x}' <> $$ :no $$ /* :no /* {x} */ */
        ORDER BY area_m2 DESC; -- :no""",
        {"area": AREA, "owner": TEXT},
        {"layer": "plots", "columns": {"perimeter_m": {"type": "number", "unit": "m"}}},
    ),
    "count_plots": ("SELECT count(*) AS plots FROM {plots} WHERE {plots}.id > 0", {}, COUNT),
    "every_id": (
        "SELECT fid AS id FROM plots, generate_series(1, 2) UNION ALL SELECT 99 ORDER BY id DESC",
        {},
        {"layer": "plots"},
    ),
    "echo": (
        """SELECT :text AS text, :day + :days AS query, ST_XMax(:box) AS east, :tags->'a' AS a,
          (SELECT sum(x) FROM unnest((:shares)[1:one + 1]) x) AS total FROM (SELECT 1 AS one) _""",
        VALUES,
        {"columns": {name: {"type": kind} for name, kind in ECHOED.items()}},
    ),
    "odd": ("SELECT count(*) AS plots FROM {plots} WHERE 1 / strpos(owner, 'A') > 0", {}, COUNT),
    "wipe": ("SELECT wipe() AS plots", {}, COUNT),
    "slow": ("SELECT 1 AS plots FROM pg_sleep(60)", {}, COUNT),
    "halve": ("SELECT 0.5 AS plots", {}, COUNT),
}
WARD = {"area": ref("wards:1")}


def project(folder, tools):
    declared = {name: {"operation": name} for name in ("find", "query", "summarise")}
    (folder / "queries").mkdir(exist_ok=True)
    for name, (text, parameters, returns) in tools.items():
        (folder / f"queries/{name}.sql").write_bytes(
            text.encode() if isinstance(text, str) else text
        )
        declared[name] = {"description": "Ask.", "sql": f"queries/{name}.sql", "returns": returns}
        declared[name] |= {"parameters": parameters} if parameters else {}
    spec = json.loads(datasets.spec_of(LAYERS, tools=declared))
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
    return folder / "spec.yaml"


def generated(folder, tools):
    done = support.cli("generate", project(folder, tools), "--out", folder / "out")
    assert done.exit_code == 0, done.output
    return folder / "out"


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    return generated(tmp_path_factory.mktemp("sql"), TOOLS)


@pytest.fixture(scope="module")
def toolset(tools):
    return support.load(tools)


@pytest.fixture(scope="module")
def url(request):
    made = datasets.store("postgis", LAYERS, None, request)
    execute(
        made, "CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM plots RETURNING 1' LANGUAGE sql"
    )
    return made


@pytest.fixture(scope="module")
def runner(toolset, url):
    """The context of a call is its scope."""
    with toolset.connect(url, scope=lambda given: given or Scope()) as connected:
        yield connected


def test_features_come_in_the_order_of_the_query_with_its_columns(runner):
    answer = ok(runner, "large_plots", **WARD)
    assert ids(answer) == [4, 3, 2]
    for feature, plot in zip(
        answer["features"], reproject(PLOTS, 32633, 4326)[3:0:-1], strict=True
    ):
        assert [*feature] == ["ref", "owner", "area_m2", "longitude", "latitude", "perimeter_m"]
        assert feature["perimeter_m"] == pytest.approx(GEOD.geometry_length(plot), abs=0.001)


def test_an_error_in_a_hidden_row_does_not_show(runner):
    # A long list is costly enough that the planner tests it last.
    anns = Scope(rows={"plots": {"owner": ["Ann", *"abcdefg"]}})
    assert "This tool's query failed" in runner.call("odd", {})["message"]
    assert runner.call("odd", {}, anns)["rows"] == [{"plots": 2}]


def test_a_region_may_be_a_shape_in_any_crs_or_many_features(runner):
    ward = LAYERS["wards"].shapes
    found = ok(
        runner, "find", layer="plots", where=[{"field": "owner", "op": "eq", "value": "Ann"}]
    )
    nobody = ok(runner, "large_plots", **WARD, owner="nobody")
    areas = [region(ward[0], 32633), region(reproject(ward, 32633, 4326)[0])]
    areas += [ref(found["result_ref"]), ref(nobody["result_ref"])]
    answers = [ids(ok(runner, "large_plots", area=area)) for area in areas]
    assert answers == [[4, 3, 2], [4, 3, 2], [3, 1], []]
    (error,) = runner.call("large_plots", {"area": ref("wards:2")})["errors"]
    assert (error["field"], error["code"]) == ("area.ref", "unknown_ref")


@pytest.mark.parametrize(
    ("owner", "expected"), [(OWNERS[1], [2]), (":owner", [4]), ("' OR true --", [])]
)
def test_quotes_and_sql_in_arguments_stay_data(runner, owner, expected):
    assert ids(ok(runner, "large_plots", **WARD, owner=owner)) == expected


def test_paging(runner):
    pages = [ok(runner, "large_plots", **WARD, limit=2, offset=offset) for offset in (0, 2, 4)]
    assert [(ids(page), page["matched"], page["next_offset"]) for page in pages] == [
        ([4, 3], 3, 2),
        ([2], 3, None),
        ([], 3, None),
    ]
    assert len({page["result_ref"] for page in pages}) == 1
    past = ok(runner, "count_plots", offset=1)
    assert (past["rows"], past["matched"]) == ([], 1)


def test_a_result_is_the_whole_match_and_works_in_every_tool(runner):
    result = ok(runner, "large_plots", **WARD, limit=1)["result_ref"]
    near = ok(runner, "query", layer="plots", predicate="dwithin", radius_m=75, region=ref(result))
    assert ids(ok(runner, "find", layer="plots", among_ref=result)) == [2, 3, 4]
    assert ok(runner, "summarise", layer="wards", per_ref=result)["matched"] == 3
    assert sorted(ids(near)) == [3, 4, 5]
    assert ids(ok(runner, "large_plots", area=ref(result))) == [4, 3, 2]


@pytest.mark.slow
def test_a_result_is_stored_as_its_call_and_lapses_with_the_query(toolset, url, tmp_path):
    def among(tools, data=url):
        with tools.connect(data, results=tmp_path / "results") as runner:
            return runner.call("find", {"layer": "plots", "among_ref": result})

    with toolset.connect(url, results=tmp_path / "results") as runner:
        result = ok(runner, "large_plots", **WARD, owner="Ann")["result_ref"]
    assert ids(among(toolset)) == [3]
    files = datasets.store("files", LAYERS, tmp_path / "files", None)
    assert "needs a database" in among(toolset, files)["message"]
    text, *rest = TOOLS["large_plots"]
    changed = generated(tmp_path, {"large_plots": (text.replace(" OR ", " AND "), *rest)})
    assert among(support.load(changed))["errors"][0]["code"] == "unknown_ref"


def test_each_type_of_argument_arrives_as_its_type_in_sql(runner):
    box = {"west": 170, "south": 0, "east": -170, "north": 1}
    given = {"text": "\\'", "day": "2020-02-28", "box": box, "tags": {"a": True}}
    (row,) = ok(runner, "echo", shares=[1, 0.5, 4], **given)["rows"]
    assert row == {"text": "\\'", "query": "2020-03-01", "total": 1.5, "east": 180, "a": True}
    assert ok(runner, "echo", shares=[])["rows"] == [dict.fromkeys(ECHOED)]


def test_a_feature_is_listed_once_and_only_if_the_layer_has_it(runner):
    answer = ok(runner, "every_id")
    assert (ids(answer), answer["matched"]) == ([6, 5, 4, 3, 2, 1], 6)


def test_answers_fit_the_output_schema(runner, toolset):
    schemas = {tool["name"]: tool["outputSchema"] for tool in toolset.definitions("mcp")}
    for name, arguments in {"large_plots": WARD, "count_plots": {}}.items():
        jsonschema.validate(ok(runner, name, **arguments), schemas[name])
    assert not jsonschema.Draft202012Validator(schemas["count_plots"]).is_valid(
        ok(runner, "count_plots") | {"rows": [{"plots": "6"}]}
    )


def test_a_query_cannot_write_outlast_its_time_or_round(toolset, runner, url):
    assert runner.call("wipe", {})["code"] == "denied"
    assert ok(runner, "count_plots")["rows"] == [{"plots": 6}]
    assert runner.call("halve", {})["code"] == "data_mismatch"
    with toolset.connect(url, timeout=0.3) as hurried:
        assert hurried.call("slow", {})["code"] == "timeout"


def test_on_files_a_call_says_that_it_needs_a_database(toolset, tmp_path):
    with toolset.connect(datasets.store("files", LAYERS, tmp_path, None)) as runner:
        answer = runner.call("large_plots", WARD)
        assert (answer["status"], answer["retry"]) == ("failed", False)
        assert "needs a database" in answer["message"]
        assert ok(runner, "find", layer="plots")["matched"] == 6


def test_a_layer_in_braces_is_as_the_caller_may_see_it(runner):
    anns = Scope(owner="ann", rows={"plots": {"owner": "Ann"}, "wards": {}})
    assert runner.call("count_plots", {}, anns)["rows"] == [{"plots": 2}]
    assert ids(runner.call("large_plots", WARD, anns)) == [3]


@pytest.mark.parametrize(
    ("scope", "lost"),
    [
        (Scope(hide={"plots": ["owner"]}), {"large_plots", "odd"}),
        (Scope(layers=["wards"]), {"large_plots", "count_plots", "odd"}),
        (Scope(layers=["plots"]), set()),
    ],
)
def test_a_tool_that_uses_what_is_hidden_is_not_offered(runner, scope, lost):
    assert TOOLS.keys() - {
        tool["name"] for tool in runner.definitions("mcp", context=scope)
    } == lost | {"every_id", "wipe", "slow"}
    for name in lost:
        assert runner.call(name, {}, scope)["errors"][0]["code"] == "unknown_tool"


def test_authorize_sees_every_layer(toolset, url):
    asked = []
    with toolset.connect(url, authorize=lambda request: not asked.append(request.layers)) as runner:
        result = ok(runner, "large_plots", **WARD)["result_ref"]
        ok(runner, "find", layer="plots", among_ref=result)
        ok(runner, "count_plots")
    assert asked == [{"plots", "wards"}, {"plots", "wards"}, {"plots"}]


def test_explain_and_export(tools, url, tmp_path):
    call = ["large_plots", json.dumps(WARD | {"owner": "Ann"}), "--tools", tools, "--data", url]
    shown = support.cli("explain", *call)
    assert shown.exit_code == 0, shown.output
    assert all(part in shown.stdout for part in ("ST_Perimeter", "= 'Ann'", "Scan"))
    assert support.cli("call", *call, "--geojson", tmp_path / "out.geojson").exit_code == 0
    features = json.loads((tmp_path / "out.geojson").read_text())["features"]
    assert "plots:3" in [feature["properties"].get("ref") for feature in features]


@pytest.mark.parametrize(
    ("text", "parameters", "returns", "said"),
    [
        (
            "SELECT 1\n  WHERE :ownr",
            {},
            COUNT,
            "a.sql:2:9: unknown-name: there is no parameter `ownr`",
        ),
        (
            "SELECT 1\r\nFROM {plot}",
            {},
            COUNT,
            "a.sql:2:6: unknown-name: there is no layer `plot`; did",
        ),
        (
            "SELECT 1 LIMIT :limit",
            {},
            COUNT,
            "a.sql:1:16: unknown-name: the rows are paged for you",
        ),
        ("SELECT ':owner' AS plots", {"owner": TEXT}, COUNT, "queries/a.sql never uses `:owner`"),
        (
            "SELECT :limit AS plots",
            {"limit": TEXT},
            COUNT,
            "bad-name: a tool in SQL is given `limit`",
        ),
        ("SELECT $1", {}, COUNT, "a.sql:1:8: bad-value: name the parameter"),
        ("SELECT 1;\nSELECT 2", {}, COUNT, "a.sql:1:9: bad-value: a tool in SQL is one SELECT"),
        (
            "-- x\nDELETE FROM {plots}",
            {},
            COUNT,
            "a.sql:2:1: bad-value: a tool in SQL is one SELECT",
        ),
        ("WITH a AS (\nUPDATE b SET c = 1) TABLE a", {}, COUNT, "a.sql:2:1: bad-value: a tool in"),
        ("-- nothing", {}, COUNT, "a.sql:1:1: bad-value"),
        ("SELECT 1,\n 'open", {}, COUNT, "a.sql:2:2: bad-value: a quote or a comment"),
        ("SELECT 1".encode("utf-16"), {}, COUNT, "is not UTF-8"),
        ("SELECT 1", {}, {}, "needs `returns`"),
        ("SELECT 1 AS plots", {}, COUNT | {"type": "string"}, "remove this"),
        ("SELECT 1 AS id", {}, {"layer": "plot"}, "there is no layer `plot`"),
        (
            "SELECT 1 AS id, 2 AS owner",
            {},
            {"layer": "plots", "columns": {"owner": {"type": "string"}}},
            "its own `owner`",
        ),
    ],
)
def test_generate_refuses(tmp_path, text, parameters, returns, said):
    spec = project(tmp_path, {"a": (text, parameters, returns)})
    done = support.cli("generate", spec, "--out", tmp_path / "out")
    assert done.exit_code != 0
    assert said in done.output
    assert len([line for line in done.output.splitlines() if str(tmp_path) in line]) == 1


def test_a_missing_file_is_named(tmp_path):
    spec = project(tmp_path, {"a": TOOLS["halve"]})
    (tmp_path / "queries/a.sql").unlink()
    assert (
        "queries/a.sql: No such file"
        in support.cli("generate", spec, "--out", tmp_path / "out").output
    )


def test_verify_plans_each_query_and_compares_its_columns(url, tmp_path):
    right = {name: TOOLS[name] for name in ("large_plots", "count_plots", "every_id", "slow")}
    wrong = {
        "typo": (
            "SELECT count(*) AS plots\nFROM plots\nWHERE ownr = :owner",
            {"owner": TEXT},
            COUNT,
        ),
        "unnamed": ("SELECT * FROM (SELECT) one, abs(1) count", {}, COUNT),
        "mistyped": ("SELECT owner AS plots FROM {plots}", {}, COUNT),
        "odd_id": ("SELECT owner AS id FROM {plots}", {}, {"layer": "plots"}),
    }
    assert support.cli("verify", project(tmp_path, right), "--data", url).exit_code == 0
    done = support.cli("verify", project(tmp_path, right | wrong), "--data", url)
    assert done.exit_code == 1
    for said in (
        'typo.sql:3:1: bad-query: typo: the database says: column "ownr" does not exist',
        "unnamed: `returns` needs the column `plots`",
        "unnamed: the query selects `count`",
        "mistyped: `returns` says that `plots` is of type integer, but it is text",
        "odd_id: the database says: operator does not exist: bigint = text",
    ):
        assert said in done.stdout
    assert len(done.stdout.splitlines()) == 5


@pytest.mark.parametrize(
    ("text", "is_bare"),
    [
        ("SELECT 1 AS plots FROM plots", True),
        ('SELECT 1 FROM {wards} w, public."plots" p', True),
        ("SELECT (SELECT 1 FROM {wards} JOIN PLOTS ON true)", True),
        ("SELECT 1, plots FROM {plots} plots WHERE 'FROM plots' <> '' ORDER BY 1, plots", False),
        ("WITH plots AS (TABLE {plots}) SELECT plots.id AS plots FROM plots", False),
        ("WITH plots AS (SELECT * FROM plots) SELECT fid AS plots FROM plots", True),
        ("SELECT 1 AS plots FROM {wards}, other", True),
    ],
)
def test_lint_warns_of_a_layers_table_without_braces(tmp_path, text, is_bare):
    done = support.cli("lint", project(tmp_path, {"a": (text, {}, COUNT)}), "--format", "json")
    assert ("bare-table" in [each["rule"] for each in json.loads(done.stdout)]) == is_bare


@pytest.mark.parametrize(
    ("text", "returns", "severities"),
    [
        ("-- Why.\nselect count(*)  AS plots\nFROM {plots};", COUNT, []),
        ("SELECT count(owner) AS plots FROM {plots}", COUNT, ["answers"]),
        (
            "SELECT count(*) AS plots FROM {plots}",
            {"columns": {"plots": {"type": "number"}}},
            ["answers"],
        ),
    ],
)
def test_diff_reads_the_query_of_each_revision(tmp_path, monkeypatch, text, returns, severities):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "spec").mkdir()
    project(folder, {"a": ("SELECT count(*) AS plots FROM {plots}", {}, COUNT)})
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "First"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    done = support.cli(
        "diff",
        "HEAD:spec/spec.yaml",
        project(folder, {"a": (text, {}, returns)}),
        "--format",
        "json",
    )
    changes = [each for each in json.loads(done.stdout) if "version" not in each["rule"]]
    assert [each["severity"] for each in changes] == severities


@pytest.mark.slow
def test_depots_in_cambridge(postgres, tmp_path):
    url = postgres.database()
    for path in support.public_data("cambridge").iterdir():
        is_layer = path.suffix in (".gpkg", ".shp", ".geojson")
        if is_layer and path.stem in ("parcels", "hydrants", "neighborhoods"):
            load(path, url)
    done = support.cli(
        "generate", support.TESTS / "specs/depots/tools.yaml", "--out", tmp_path / "out"
    )
    assert done.exit_code == 0, done.output
    with support.load(tmp_path / "out").connect(url, handlers={"book_survey": print}) as runner:
        sites = ok(runner, "depot_sites", area=ref("neighborhoods:12"), least_area_m2=600_000)
        cover = ok(runner, "hydrant_cover", place=region("POINT(-71.1056 42.3670)"))
    assert [each["map_lot"] for each in sites["features"]] == ["ROAD", "266-31"]
    assert round(sites["features"][1]["perimeter_m"]) == 3958
    assert cover["rows"][0] == {"status": "ACT", "hydrants": 19}
