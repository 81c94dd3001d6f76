"""A scope is enforced or denied: by policies, through views, and across joins."""

import json

import pytest

import datasets
import support
from datasets import ids
from geocontract import Scope
from servers import execute

COPY = """CREATE TABLE {0} AS TABLE depots; ALTER TABLE {0} OWNER TO {{owner}};
CREATE POLICY own ON {0} USING (tenant = current_setting('app.tenant', true));
ALTER TABLE {0} ENABLE ROW LEVEL SECURITY;
"""
STORED = f"""
CREATE ROLE {{owner}} LOGIN; CREATE ROLE {{reader}} LOGIN; CREATE ROLE {{admin}} LOGIN BYPASSRLS;
CREATE TABLE depots (id int PRIMARY KEY, tenant text, manager text, geom geometry(Point, 4326));
INSERT INTO depots VALUES (1, 'a', 'Ann', 'POINT(0 0)'), (2, 'b', 'Bo', 'POINT(1 1)');
CREATE TABLE stops AS SELECT id, id AS depot, geom FROM depots;
ALTER TABLE stops ADD PRIMARY KEY (id);
CREATE FUNCTION tenant() RETURNS text STABLE LANGUAGE plpgsql
  AS $$BEGIN RETURN current_setting('app.tenant', true); END$$;
{"".join(map(COPY.format, ("sites", "forced", "idle", "called")))}
ALTER POLICY own ON called USING (tenant = tenant());
ALTER TABLE idle DISABLE ROW LEVEL SECURITY;
ALTER TABLE sites ADD PRIMARY KEY (id); ALTER TABLE forced ADD PRIMARY KEY (tenant, id);
ALTER TABLE forced FORCE ROW LEVEL SECURITY;
CREATE VIEW owners_view AS TABLE sites; ALTER VIEW owners_view OWNER TO {{owner}};
CREATE VIEW readers_view AS TABLE sites; ALTER VIEW readers_view OWNER TO {{reader}};
CREATE VIEW invoked WITH (security_invoker) AS TABLE sites;
CREATE VIEW nested WITH (security_invoker) AS TABLE owners_view;
CREATE MATERIALIZED VIEW copied AS TABLE sites;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC;
"""
POINTS = {"geometry": "point", "epsg": 4326, "extent": [-180, -90, 180, 90], "id": "id"}
MANAGER = {"manager": {"type": "string"}}
GUARDED = ["sites", "forced", "idle", "called"]
GUARDED += ["owners_view", "readers_view", "invoked", "nested", "copied"]


def stops(table):
    joins = {"depot": {"table": table, "key": "id", "column": "depot"}}
    fields = {"manager": {"type": "string", "from": "depot"}}
    return POINTS | {"table": "stops", "joins": joins, "fields": fields}


LAYERS = {
    **dict.fromkeys(GUARDED, POINTS),
    "depots": POINTS | {"fields": MANAGER},
    "stops": stops("depots"),
    "spelt_out": stops("public.depots"),
    "site_stops": stops("sites"),
    **{
        f"at_{name}": {"table": "stops", "located_by": {"layer": name, "column": "depot"}}
        for name in ("sites", "invoked", "forced", "called")
    },
}


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    layers = {name: {"description": ""} | keys for name, keys in LAYERS.items()}
    path = tmp_path_factory.mktemp("spec") / "spec.yaml"
    (path.parent / "count.sql").write_text("SELECT count(*) AS n FROM sites")
    returns = {"columns": {"n": {"type": "integer"}}}
    tools = {"count": {"description": "Count.", "sql": "count.sql", "returns": returns}}
    tools["find_features"] = {"operation": "find"}
    path.write_text(json.dumps(json.loads(datasets.spec_of({}, tools=tools)) | {"layers": layers}))
    return path


@pytest.fixture(scope="module")
def toolset(spec):
    assert support.cli("generate", spec, "--out", spec.parent / "out").exit_code == 0
    return support.load(spec.parent / "out")


def database(postgres):
    """By role, its URL."""
    name = (url := postgres.database()).rpartition("/")[2]
    roles = {role: f"{name}_{role}" for role in ("owner", "reader", "admin")}
    execute(url, STORED.format(**roles))
    return {role: postgres.url(name, user) for role, user in roles.items()} | {"superuser": url}


@pytest.fixture(scope="module")
def urls(postgres):
    return database(postgres)


def find(toolset, url, layer, **scope):
    with toolset.connect(url, scope=lambda _: Scope(**scope), timeout=60) as runner:
        return runner.call("find_features", {"layer": layer})


@pytest.mark.parametrize(
    ("role", "enforced"),
    [
        ("reader", "sites forced called readers_view invoked"),
        ("owner", "forced readers_view"),
        pytest.param("admin", "readers_view", marks=pytest.mark.slow),
        ("superuser", "readers_view"),
    ],
)
def test_settings_are_enforced_or_denied(toolset, urls, role, enforced, caplog):
    scope = Scope(settings={"app.tenant": "a"})
    with toolset.connect(urls[role], scope=lambda _: scope, timeout=60) as runner:
        answers = {name: runner.call("find_features", {"layer": name}) for name in GUARDED}
        joined = runner.call("find_features", {"layer": "site_stops"})
    seen = {name: answer.get("code") or ids(answer) for name, answer in answers.items()}
    assert seen == {name: [1] if name in enforced.split() else "denied" for name in GUARDED}
    assert "its policies do not apply to this role" in caplog.text
    if role == "reader":
        assert [each["manager"] for each in joined["features"]] == ["Ann", None]
    else:
        assert joined["code"] == "denied"


@pytest.mark.parametrize(("role", "expected"), [("reader", [{"n": 1}]), ("owner", "denied")])
def test_so_are_they_for_a_table_that_a_query_names_without_braces(toolset, urls, role, expected):
    scope = Scope(settings={"app.tenant": "a"})
    with toolset.connect(urls[role], scope=lambda _: scope, timeout=60) as runner:
        answer = runner.call("count", {})
    assert (answer.get("code") or answer["rows"]) == expected


@pytest.mark.parametrize(
    ("name", "layers"), [("app.tenant", ["depots"]), ("app.tennant", ["depots", "sites"])]
)
def test_settings_that_no_policy_reads_are_denied(toolset, urls, name, layers, caplog):
    answer = find(toolset, urls["reader"], "depots", settings={name: "a"}, layers=layers)
    assert answer["code"] == "denied"
    assert f"no policy that applies to this role reads {name}" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE sites DISABLE ROW LEVEL SECURITY",
        "ALTER TABLE sites DISABLE ROW LEVEL SECURITY; DROP POLICY own ON sites",
        "ALTER POLICY own ON sites USING (true)",
        "ALTER ROLE {reader} BYPASSRLS",
    ],
)
def test_a_policy_that_stops_applying_denies_the_next_call(postgres, toolset, change):
    urls, scope = database(postgres), Scope(settings={"app.tenant": "a"}, layers=["invoked"])
    with toolset.connect(urls["reader"], scope=lambda _: scope, timeout=60) as runner:
        assert ids(runner.call("find_features", {"layer": "invoked"})) == [1]
        reader = urls["reader"].rpartition("/")[2] + "_reader"
        execute(urls["superuser"], change.format(reader=reader))
        assert runner.call("find_features", {"layer": "invoked"})["code"] == "denied"


def test_verify_names_the_layers_whose_policies_do_not_apply(spec, urls):
    lines = support.cli("verify", spec, "--data", urls["reader"]).stdout.splitlines()
    named = {line.split(": ")[2] for line in lines if "do not apply to this role" in line}
    assert named == {"idle", "owners_view", "nested", "copied"}


@pytest.mark.parametrize("layer", ["stops", "spelt_out"])
def test_a_join_follows_the_rows_of_a_layer_on_its_table(toolset, urls, layer):
    rows = {"depots": {"tenant": "a"}, layer: {}}
    answer = find(toolset, urls["reader"], layer, rows=rows)
    assert [each["manager"] for each in answer["features"]] == ["Ann", None]


@pytest.mark.parametrize("layer", ["stops", "spelt_out"])
@pytest.mark.parametrize(
    "scope", [{"hide": {"depots": ["manager"]}}, {"layers": ["stops", "spelt_out"]}]
)
def test_a_join_shows_nothing_that_is_hidden(toolset, urls, layer, scope):
    answer = find(toolset, urls["reader"], layer, **scope)
    assert answer["status"] == "ok" or answer["code"] == "denied"
    assert "Ann" not in json.dumps(answer)


@pytest.mark.parametrize(
    ("layer", "expected"),
    [("at_sites", [1]), ("at_invoked", [1]), ("at_forced", "denied"), ("at_called", "denied")],
)
def test_a_key_must_be_unique_among_the_features_that_a_policy_hides(
    toolset, urls, layer, expected
):
    answer = find(toolset, urls["reader"], layer, settings={"app.tenant": "a"})
    assert (answer.get("code") or ids(answer)) == expected
