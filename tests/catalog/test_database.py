import subprocess
import sys

import pytest

import servers
import support

SCHEMA = """
CREATE SCHEMA "My Schema";
CREATE TYPE mood AS ENUM ('NO', 'ok');
CREATE TABLE "Trees" (
  "Tree ID" serial PRIMARY KEY, "50% ""x""; --" text, mood mood, tags text[], seen timestamptz,
  geom geometry(PointZ, 4326));
COMMENT ON TABLE "Trees" IS 'Trees {of} the town';
COMMENT ON COLUMN "Trees".mood IS 'How it is: {limit.max}';
INSERT INTO "Trees" ("50% ""x""; --", mood, geom)
  SELECT 'v' || i, (enum_range(NULL::mood))[1 + i % 2], ST_MakePoint(i, 50, 9)
  FROM generate_series(1, 6) i;
CREATE TABLE "My Schema"."Trees" (id int PRIMARY KEY, place geography, crown geometry);
INSERT INTO "My Schema"."Trees" VALUES (1, 'POINT(179 0)',
  'SRID=32633;CURVEPOLYGON(CIRCULARSTRING(500000 0, 500100 0, 500000 0))'),
  (2, 'POINT(-179 1)', NULL);
CREATE VIEW tall AS SELECT mood, "Tree ID", geom FROM "Trees";
CREATE VIEW moods AS SELECT mood, geom FROM "Trees";
CREATE TABLE heap AS SELECT mood, geom FROM "Trees";
CREATE TABLE parted (id int PRIMARY KEY, geom geometry(LineString, 2263)) PARTITION BY RANGE (id);
CREATE TABLE part_one PARTITION OF parted DEFAULT;
CREATE TABLE bare AS SELECT 1 AS id, 'POINT(1 1)'::geometry;
CREATE TABLE frames (id serial PRIMARY KEY, geom geometry);
INSERT INTO frames (geom) VALUES ('SRID=4326;POINT(1 1)'), ('SRID=3857;POINT(1 1)');
CREATE VIEW failing AS SELECT 1 AS id, geom FROM "Trees" WHERE 1 / ("Tree ID" - 1) > 0;
"""
LAYER = "  a: {description: A., geometry: point, epsg: 4326, extent: [0, 0, 9, 60], %s}\n"


@pytest.fixture(scope="module")
def url(postgres):
    made = postgres.database()
    servers.execute(made, SCHEMA)
    return made


def test_a_database_is_drafted(project, url):
    project.data = url
    layers = project.init()
    assert {
        n: (v.table, v.geometry_column, v.geometry, v.epsg, v.id) for n, v in layers.items()
    } == {
        "trees": ("Trees", None, "point", 4326, None),
        "my_schema_trees_place": ("My Schema.Trees", "place", "point", 4326, None),
        "my_schema_trees_crown": ("My Schema.Trees", "crown", "polygon", 32633, None),
        "tall": ("tall", None, "point", 4326, "Tree ID"),
        "heap": ("heap", None, "point", 4326, "mood"),
        "parted": ("parted", None, "line", 2263, None),
    }
    trees = layers["trees"]
    assert trees.description == "Trees (of) the town"
    assert list(trees.fields) == ["tree_id", "field_50_x", "mood", "seen", "longitude", "latitude"]
    assert [choice.value for choice in trees.fields["mood"].values] == ["NO", "ok"]
    assert layers["my_schema_trees_place"].extent == (179, 0, -179, 1)
    for reason in (
        "moods: it has no primary key",
        "bare: the data has no known CRS",
        "frames: its rows are in different CRSs",
        "failing: it cannot be read (division by zero)",
    ):
        assert reason in project.said.stderr
    assert {rule for _, rule in project.verify()} == {"missing-index", "repeated-ids"}
    assert project.sync() == 0
    assert "is unchanged" in project.said.stdout


@pytest.mark.parametrize(
    ("keys", "rules", "status"),
    [
        ("table: tall, id: Tree ID", [], 0),
        ("table: tall", ["no-id"], 1),
        ("table: tall, id: mood", ["repeated-ids"], 1),
        ("table: heap, id: mood", ["missing-index", "repeated-ids"], 0),
        ("table: trees", ["unreadable"], 1),
        ("table: My Schema.Trees", ["unreadable"], 1),
        ("table: frames", ["mixed-frames", "missing-index"], 1),
    ],
)
def test_findings(project, url, keys, rules, status):
    project.data = url
    project.write(LAYER % keys)
    assert sorted(rule for _, rule in project.verify()) == sorted(rules)
    assert project.sync() == status


def test_the_statement_offered_for_an_index_works(project, postgres):
    project.data = postgres.database()
    table = 'CREATE TABLE "A ""b" (id int PRIMARY KEY, "The Geom" geometry(Point, 4326))'
    servers.execute(project.data, table)
    project.init()
    assert [rule for _, rule in project.verify()] == ["missing-index"]
    servers.execute(project.data, project.said.stdout.partition("; run ")[2])
    assert project.verify() == []


def test_a_table_that_may_not_be_read_is_left_out(project, url):
    servers.execute(url, 'CREATE ROLE drafter LOGIN; GRANT SELECT ON "Trees" TO drafter')
    project.data = url.replace("postgres@", "drafter@")
    assert list(project.init()) == ["trees"]
    assert "grant this user SELECT" in project.said.stderr


@pytest.mark.parametrize(
    ("password", "database"),
    [("secret", "absent"), ("secret", "postgres"), ("secret%zz", "x"), ("secret", "x?bad=1")],
)
def test_a_password_is_never_shown(project, postgres, password, database):
    url = postgres.url(database, user=f"postgres:{password}")
    result = support.cli("init", url, "--spec", project.spec)
    assert result.exit_code == 2
    assert "secret" not in result.output


def test_without_the_extra_it_says_how_to_install_it(tmp_path, url):
    program = "import sys; sys.modules['psycopg'] = None; from geocontract.cli import main; main()"
    command = [sys.executable, "-c", program, "init", url]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert 'pip install ".[postgis]"' in done.stderr
