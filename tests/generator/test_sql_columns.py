"""A tool in SQL is checked against the spec with no database, and PostgreSQL agrees."""

import json
import re

import psycopg
import pytest

from geocontract.contract.sql import Sql
from geocontract.spec import sql_escapes
from geocontract.spec.resolve import resolve
from geocontract.spec.storage import Disk
from servers import execute

PLACE = {"description": "It.", "geometry": "point", "epsg": 4326, "extent": [10, 50, 11, 51]}
FIELDS = {"name": {"type": "string"}, "Depth": {"type": "number"}, "dug": {"type": "date"}}
LAYERS = {
    "wells": PLACE | {"fields": FIELDS},
    "pumps": PLACE | {"fields": {"make": FIELDS["name"]}},
}
TABLES = """CREATE TABLE "{wells}" (id int, geom geometry, name text, "Depth" float8, dug date);
CREATE TABLE "{pumps}" (id int, geom geometry, make text); CREATE TABLE other (n int, size int)"""

RIGHT = [
    'SELECT W.ID AS n FROM {wells} W WHERE "Depth" > :x AND Name <> $$ nme $$ ORDER BY n',
    "SELECT {wells}.id AS n FROM {wells} JOIN {pumps} USING (id) WHERE make = name",
    "WITH wells AS (SELECT id AS n, name FROM {wells}) SELECT * FROM wells WHERE name = 'a'",
    "WITH w(n, m) AS (SELECT id, name FROM {wells}) SELECT n FROM w WHERE m = 'a'",
    "SELECT q.* FROM (SELECT id FROM {wells}) q(n) WHERE n > 0",
    "SELECT (SELECT count(*) FROM {pumps} WHERE geom && w.geom AND make = name) n FROM {wells} w",
    """SELECT near.n FROM {wells} w, LATERAL (SELECT p.id AS n FROM {pumps} p
       WHERE make = name ORDER BY p.geom <-> w.geom LIMIT 1) near""",
    "SELECT size AS n FROM {wells}, other",
    "SELECT g AS n FROM {wells}, generate_series(1, id) g",
    "SELECT id AS n FROM {wells} UNION ALL SELECT id FROM {pumps} ORDER BY n",
    "SELECT extract(year FROM dug) AS n, count(*) FROM {wells} GROUP BY n ORDER BY count",
    "SELECT DISTINCT ON (n) id AS n, row_to_json(w), current_user, user, localtime FROM {wells} w",
    "SELECT n::int FROM (SELECT id AS n FROM {wells}) q",
    "SELECT (ST_Dump(geom::geometry(Point, 4326))).path[1] AS n FROM {wells}",
    "SELECT id AS n FROM {wells} ORDER BY name COLLATE ucs_basic",
    """SELECT sum(id) FILTER (WHERE dug > now() - make_interval(days => 1)) OVER w AS n
       FROM {wells} WINDOW w AS (ORDER BY dug)""",
    "WITH RECURSIVE r AS (SELECT 1 AS n UNION SELECT n + 1 FROM r WHERE n < 3) SELECT n FROM r",
    "SELECT id AS n FROM {wells} WHERE geom ~= geom",
]
WRONG = {
    "SELECT id AS n FROM {wells} WHERE geom &&& geo": "q.sql:1:44: .*`geom`",
    "SELECT id AS n\nFROM {wells}\nWHERE  nme = :x": "q.sql:3:8: .*`nme` in `{wells}`; .*`name`",
    "SELECT w.make AS n FROM {wells} w, {pumps} p": "q.sql:1:10: .*`make` in `{wells}`; use id,",
    "SELECT Depth AS n FROM {wells}": 'q.sql:1:8: .*did you mean `"Depth"`',
    "SELECT 'é' AS n, nme FROM {wells} ORDER BY 1": "q.sql:1:18: .*`name`",
    "SELECT id AS n FROM {wells} WHERE n > 0": "q.sql:1:35: .*`n` in",
    "SELECT id AS n FROM {wells} ORDER BY nme": "q.sql:1:38: .*`name`",
    "WITH w AS (SELECT mke, 1 AS n FROM {pumps}) SELECT * FROM w": "q.sql:1:19: .*`make`",
    "SELECT name AS n FROM (SELECT id FROM {wells}) q": "q.sql:1:8: .*`name` in `q`",
    "SELECT 1 n FROM {wells} WHERE EXISTS (SELECT FROM {pumps} WHERE mke = name)": ".*`make`",
    "SELECT 1 AS n FROM {wells} w, other WHERE w.size > 0": ".*`size` in `{wells}`",
    "SELECT 1 AS n FROM {wells} w, LATERAL (SELECT w.nme) l": ".*`name`",
    "SELECT 1 AS n UNION SELECT mke FROM {pumps}": ".*`make`",
    "SELECT count(*) FROM {wells}": "spec.yaml:.*does not select `n`.*`AS n`",
    "SELECT * FROM {wells}": "spec.yaml:.*does not select `n`",
    "SELECT 1 AS m UNION SELECT 2 AS n": "spec.yaml:.*does not select `n`",
}


def faults(query, returns=None):
    parameters = {"x": {"type": "integer", "min": 0, "max": 9}} if ":x" in query else {}
    returns = returns or {"columns": {"n": {"type": "integer"}}}
    tools = {"t": {"sql": "q.sql", "parameters": parameters, "returns": returns}}
    spec = {"format": 2, "name": "test", "version": "1.0.0", "layers": LAYERS, "tools": tools}
    storage = Disk({"q.sql": query.encode()})
    resolved = resolve(json.dumps(spec).encode(), "spec.yaml", storage=storage)
    return list(map(str, resolved.findings.diagnostics))


@pytest.mark.parametrize("query", RIGHT)
def test_a_right_query_passes(query):
    assert faults(query) == []


@pytest.mark.parametrize("query", WRONG)
def test_a_wrong_column_is_named_with_its_place_and_the_nearest(query):
    (found,) = faults(query)
    assert re.match(WRONG[query], found), found


def test_features_need_their_id():
    assert faults("SELECT w.* FROM {wells} w", {"layer": "wells"}) == []
    assert "does not select `id`" in faults("SELECT name FROM {wells}", {"layer": "wells"})[0]


def test_the_database_takes_the_right_queries_and_no_others(postgres):
    execute(url := postgres.database(), TABLES)
    with psycopg.connect(url, autocommit=True) as connection:
        for query in [*RIGHT, *WRONG]:
            plain = re.sub(r"\{\w+\}", r'"\g<0>"', query).replace(":x", "NULL")
            if query in RIGHT:
                connection.execute(f"SELECT q.n FROM ({plain}) q")
            else:
                with pytest.raises(psycopg.errors.UndefinedColumn):
                    connection.execute(f"SELECT q.n FROM ({plain}) q")


@pytest.mark.parametrize(
    "query", ["TABLE other", "SELECT (TABLE other)", "SELECT 1 IN (TABLE other)"]
)
def test_a_table_is_seen_with_no_from(query):
    """Older versions of sqlglot take it for a column, and a scope would offer the tool."""
    assert list(sql_escapes.find(Sql(text=query))) == ["the table `other`"]
