"""What goes with the things that a scope names: other layers, fields, values, tools and words."""

import json
import subprocess
import sys

import pytest
import shapely

import datasets
import support
from geocontract import CallFailed, Scope
from geocontract.contract.sql import Sql
from geocontract.spec import sql_escapes, sql_text

DEPOTS = """n,tenant,manager,code,kind,state,wkt
1,ann,Ada,A,annex,w,POINT (0 0)
2,bob,Ben,B,bunker,b,POINT (0 1)
3,ann,Abe,C,arch,w,POINT (0 2)
"""
TEXT = {"type": "string"}
POINTS = {"description": "Things.", "geometry": "point", "epsg": 4326, "extent": [-1, -1, 3, 3]}
POINTS |= {"id": "n", "wkt_column": "wkt"}
KINDS = TEXT | {"values": ["annex", "arch", "bunker"]}
LAYERS = {
    "depots": POINTS
    | {
        "description": "Depots. Ask list_staff who works in one.",
        "fields": {
            "n": {"type": "integer"},
            "wkt": TEXT,
            "manager": TEXT,
            "boss": TEXT | {"column": "manager"},
            "code": TEXT,
            "kind": KINDS,
            "state": TEXT | {"values": {"w": "working", "b": "broken"}},
        },
    },
    "stops": POINTS
    | {
        "joins": {"home": {"file": "depots.csv", "key": "n", "column": "depot"}},
        "fields": {
            "depot": {"type": "integer"},
            "home_n": {"type": "integer", "from": "home", "column": "n"},
            "run_by": TEXT | {"from": "home", "column": "manager"},
            "home_kind": KINDS | {"from": "home", "column": "kind"},
        },
    },
    "yards": POINTS | {"file": "depots.csv", "fields": {"manager": TEXT, "code": TEXT}},
    "visits": {
        "description": "Visits.",
        "located_by": {"layer": "depots", "column": "depot"},
        "separate_by": ["year"],
        "fields": {
            "depot": {"type": "integer"},
            "year": {"type": "integer"},
            "people": {"type": "integer"},
            "age": {"type": "number", "weight": "people"},
            "remark": TEXT,
        },
    },
}
QUERIES = {
    "braced": "SELECT count(*) AS total FROM {depots}",
    "bare": "SELECT count(*) AS total FROM depots",
    "named": "SELECT count(manager) AS total FROM {depots}",
    "placed": "SELECT count(c) AS total FROM {depots} AS d (a, b, c)",
}
ANN = {"depots": {"tenant": "ann"}}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hiding")
    (folder / "depots.csv").write_text(DEPOTS)
    (folder / "stops.csv").write_text(f"n,depot,wkt\n1,1,{shapely.Point(1, 1)}\n")
    (folder / "visits.csv").write_text("depot,year,people,age,remark\n1,2020,3,40,wet\n")
    tools = {name: {"operation": name} for name in ("find", "summarise", "describe")}
    bunkers = [{"field": "kind", "op": "eq", "value": "bunker"}]
    tools["find"]["example"] = {"layer": "depots", "where": bunkers}
    tools["summarise"]["description"] = "Add up. For people, use {tools.list_staff}. Be brief."
    tools["list_staff"] = {"description": "List the staff.", "parameters": {}}
    for name, text in QUERIES.items():
        (folder / f"{name}.sql").write_text(text)
        returns = {"columns": {"total": {"type": "integer"}}}
        tools[name] = {"description": "Count.", "sql": f"{name}.sql", "returns": returns}
    (folder / "spec.yaml").write_text(datasets.spec_of({}, format=2, layers=LAYERS, tools=tools))
    done = support.cli("generate", folder / "spec.yaml", "--out", folder / "generated")
    assert done.exit_code == 0, done.output
    return folder


@pytest.fixture(scope="module")
def toolset(project):
    return support.load(project / "generated")


@pytest.fixture
def runner(toolset, project):
    handlers = {"list_staff": lambda *_: []}
    with toolset.connect(project, scope=lambda scope: scope, handlers=handlers) as connected:
        yield connected


def fields(runner, layer, scope):
    answer = runner.call("describe", {"layer": layer}, scope)
    return {each["name"]: each for each in answer["fields"] if "itude" not in each["name"]}


def shown(runner, scope):
    return json.dumps([runner.definitions("mcp", scope), runner.prompt(scope)])


@pytest.mark.parametrize(
    ("scope", "layers"),
    [
        (Scope(rows=ANN), ["depots", "visits"]),
        (Scope(rows=ANN | {"stops": {}}), ["depots", "stops", "visits"]),
        (Scope(rows=ANN, layers=["depots", "stops"]), ["depots", "stops"]),
        (Scope(rows=ANN, layers=["stops"]), ["stops"]),
        (Scope(rows={"stops": {}, "visits": {"year": 2020}}), ["stops"]),
    ],
)
def test_under_rows_a_layer_must_be_named(scope, layers, runner):
    assert [each["name"] for each in runner.call("describe", {}, scope)["layers"]] == layers


def test_the_log_names_a_forgotten_layer_once(runner, caplog):
    for scope in [Scope(rows=ANN), Scope(rows=ANN, hide={"depots": ["code"]})] * 2:
        assert runner.call("find", {"layer": "stops"}, scope)["status"] == "rejected"
    assert [caplog.text.count(f"layer {name} ") for name in ("stops", "visits")] == [1, 0]


@pytest.mark.parametrize(
    ("scope", "layer", "left"),
    [
        (Scope(hide={"depots": ["manager"]}), "stops", "depot home_n home_kind"),
        (Scope(hide={"depots": ["manager"]}), "depots", "n wkt code kind state"),
        (Scope(hide={"depots": ["manager"]}), "yards", "code"),
        (Scope(hide={"stops": ["run_by"]}), "depots", "n wkt manager boss code kind state"),
        (Scope(hide={"stops": ["depot"]}), "stops", "run_by home_kind"),
        (Scope(layers=["stops"]), "stops", "depot"),
        (Scope(rows={"stops": {}}), "stops", "depot"),
        (Scope(hide={"visits": ["people"]}), "visits", "depot year remark"),
        (Scope(hide={"visits": ["year"]}), "visits", "remark"),
        (
            Scope(rows=ANN | {"visits": {"year": 2020}}, hide={"visits": ["year"]}),
            "visits",
            "depot people age remark",
        ),
    ],
)
def test_a_field_goes_with_what_it_would_reveal_or_rests_on(scope, layer, left, runner):
    assert list(fields(runner, layer, scope)) == left.split()
    row = runner.call("find", {"layer": layer}, scope)["features"][0]
    assert row.keys() - {"ref", "longitude", "latitude"} == set(left.split())


@pytest.mark.parametrize("hide", [{"depots": ["n"]}, {"depots": ["wkt"]}, {"visits": ["depot"]}])
def test_to_hide_what_refs_reveal_is_denied(hide, runner, caplog):
    assert runner.call("find", {"layer": "stops"}, Scope(hide=hide))["code"] == "denied"
    assert "refs would reveal" in caplog.text
    with pytest.raises(CallFailed):
        runner.prompt(Scope(hide=hide))


def test_a_tenant_is_shown_only_its_own_values(runner):
    scope = Scope(rows=ANN | {"stops": {}, "yards": ANN["depots"]})
    assert "bunker" in shown(runner, Scope())
    for each in (scope, Scope(settings={"app.tenant": "ann"})):
        assert "bunker" not in shown(runner, each)
        assert "broken" in shown(runner, each)
    described = fields(runner, "depots", scope)
    assert (described["kind"]["values"], described["state"]["values"]) == (
        ["annex", "arch"],
        ["w", "b"],
    )
    assert fields(runner, "stops", scope)["home_kind"]["values"] == ["annex"]

    def asked(value):
        where = [{"field": "kind", "op": "eq", "value": value}]
        answer = runner.call("find", {"layer": "depots", "where": where}, scope)
        return json.dumps(answer | {"result_ref": None}).replace(value, "")

    assert asked("bunker") == asked("bunkum")


@pytest.mark.parametrize(
    ("scope", "offered"),
    [
        (Scope(owner="ann"), "braced bare named placed"),
        (Scope(settings={"app.tenant": "ann"}), "braced bare named placed"),
        (Scope(rows=ANN | {"stops": {}}), "braced named placed"),
        (Scope(layers=["depots"]), "braced named placed"),
        (Scope(hide={"depots": ["manager"]}), "braced"),
        (Scope(hide={"depots": ["boss"]}), "braced"),
    ],
)
def test_a_query_that_could_escape_is_not_offered(scope, offered, runner):
    names = [tool["name"] for tool in runner.definitions("mcp", scope)]
    assert [name for name in names if name in QUERIES] == offered.split()


def query(text):
    return Sql(text=text, placeholders=tuple(sql_text.placeholders(sql_text.tokens(text))))


@pytest.mark.parametrize(
    "text",
    [
        "SELECT 1 FROM {a}, public.b",
        'SELECT 1 FROM {a} WHERE id IN (TABLE "b")',
        "SELECT 1 FROM {a} ORDER BY (SELECT 1 FROM ONLY b)",
        "WITH b AS (SELECT * FROM b) SELECT 1 FROM b",
        "WITH c AS (TABLE b), b AS (SELECT 1) SELECT 1 FROM c",
        "SELECT 1 FROM b, (WITH b AS (SELECT 1) SELECT 1 FROM b) c",
        'WITH "B" AS (SELECT 1) SELECT 1 FROM B',
        "WITH b AS (SELECT 1) SELECT 1 FROM public.b",
        "SELECT * FROM every_site()",
        "SELECT app.owner_of(id) FROM {a}",
        "SELECT 1 FROM {a}, LATERAL neighbours(id) n",
        "SELECT query_to_xml('TABLE b', true, true, '')",
        "SELECT ST_EstimatedExtent('b', 'geom')",
        "SELECT set_config('app.tenant', :name, true)",
        "SELECT 1 FROM {a} WHERE",
    ],
)
def test_these_could_escape(text):
    assert list(sql_escapes.find(query(text)))


@pytest.mark.parametrize(
    "text",
    [
        "SELECT extract(year FROM built), x IS DISTINCT FROM y, trim(BOTH FROM z) FROM {a}",
        "SELECT 1 FROM {a} JOIN {b} USING (id) WHERE {a}.geom &&& :at ORDER BY geom <#> :at",
        "SELECT 'FROM b', g |=| h, g @ h, g ~= h, x*-1, j->>'k' /* FROM b */ FROM {a}",
        "WITH RECURSIVE B AS (SELECT 1 n UNION SELECT n + 1 FROM b) SELECT * FROM b",
        "SELECT (ST_Dump(geom)).geom, public.ST_Area(geom::geography), to_jsonb(a) FROM {a} a",
        "SELECT 1 FROM generate_series(1, 2) g, unnest(:kinds) WITH ORDINALITY k (kind, n)",
        "SELECT count(*) FILTER (WHERE x = ANY(:xs)), mode() WITHIN GROUP (ORDER BY x) FROM {a}",
        "SELECT date_trunc('day', t), age(t), make_interval(days => :n), jsonb_agg(x) FROM {a}",
    ],
)
def test_these_could_not(text):
    assert not list(sql_escapes.find(query(text)))


def test_no_sentence_sends_a_model_to_a_hidden_tool(runner):
    assert "list_staff" in shown(runner, Scope(tools=["summarise", "list_staff"]))
    said = shown(runner, Scope(tools=["summarise"]))
    assert "list_staff" not in said
    assert "Add up. Be brief." in said


def test_with_no_owner_a_result_stays_with_those_who_see_the_same_rows(runner):
    made = runner.call("find", {"layer": "depots"}, Scope(rows=ANN))["result_ref"]
    again = {"layer": "depots", "among_ref": made}
    others = Scope(rows={"depots": {"tenant": ["ann"]}}), Scope(rows={"depots": {"tenant": "bob"}})
    statuses = [runner.call("find", again, scope)["status"] for scope in (*others, Scope())]
    assert statuses == ["ok", "rejected", "rejected"]


@pytest.mark.slow
def test_a_call_loads_no_templates_and_nothing_loads_the_model_generator(project):
    code = """
import sys
from generated import toolset
from geocontract import Scope

scope = Scope(layers=["depots"], hide={"depots": ["manager"]})
runner = toolset.connect(".", scope=lambda _: scope, handlers={"list_staff": print})
assert "manager" not in runner.call("find", {"layer": "depots"})["features"][0]
assert not [name for name in sys.modules if name.startswith(("jinja2", "geocontract.emit"))]
assert runner.definitions("mcp") and runner.prompt()
assert not {"datamodel_code_generator", "ruff", "geocontract.emit.generate"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=project)
