"""A field's type decides how a stored value is read, and one that does not fit is never hidden."""

import sqlite3
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from geocontract.backends.files.formats import cells
from geocontract.backends.files.formats.contents import TEXT
from geocontract.contract.layers import Field

BAD = "unreadable"
XY = {"x_column": "lon", "y_column": "lat"}


def read(stored, decimal=".", **keys):
    stored = stored if isinstance(stored, pa.Array) else pa.array(stored, TEXT)
    values, misfits = cells.convert(stored, Field(name="v", **keys), decimal)
    return [BAD if bad else value for value, bad in zip(values.tolist(), misfits, strict=True)]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"type": "string"}, {"": "", " a ": " a ", "n/a": "n/a", None: None}),
        ({"type": "string", "nulls": ("", "n/a")}, {"": None, "n/a": None, "N/A": "N/A"}),
        ({"type": "number"}, {" 1.5": 1.5, "-1e3": -1000, ".5": 0.5, "\u22122": -2, " ": None}),
        ({"type": "number"}, dict.fromkeys(["1,5", "1,234", "nan", "inf", "1e999", "1_0"], BAD)),
        ({"type": "number", "decimal": ","}, {"1,5": 1.5, "2": 2, "1.5": BAD, "1.234,5": BAD}),
        ({"type": "number", "nulls": ("-9999", "n/a")}, {"-9999.0": None, "n/a": None, "9": 9}),
        ({"type": "number", "format": "$1,234.50"}, {"-$1,234,567.5": -1234567.5, "1,5": BAD}),
        ({"type": "number", "format": "1.234,5 €"}, {"1.234 €": 1234, "0,5€": 0.5, "1.5": BAD}),
        ({"type": "integer", "format": "1 234"}, {"12\xa0345": 12345, "7": 7, "1 23": BAD}),
        ({"type": "integer"}, {"+7": 7, "007": 7, "7.0": 7, "1e3": 1000, "7.5": BAD, "0x10": BAD}),
        ({"type": "integer"}, {"0x10": BAD, "1": 1}),
        ({"type": "integer"}, {str(2**63 - 1): 2**63 - 1, str(2**63): BAD, "1e17": BAD}),
        ({"type": "boolean"}, {"TRUE": True, "n": False, "1": True, "2": BAD, "": None}),
        ({"type": "date"}, {"2020-02-29": date(2020, 2, 29), "2021-02-29": BAD, "1.2.2020": BAD}),
        (
            {"type": "date", "format": "%d.%m.%Y"},
            {"1.2.2020": date(2020, 2, 1), "25.12.2020": date(2020, 12, 25), "31.02.2020": BAD},
        ),
        ({"type": "date", "format": "%d.%m.%Y"}, {"25.12.20": BAD, "25.12.2020 x": BAD}),
        ({"type": "date", "nulls": ("1899-12-30",)}, {"1899-12-30T00:00:00": None}),
        (
            {"type": "datetime", "format": "%m/%d/%Y %I:%M:%S %p"},
            {
                "09/05/2015 12:30:00 AM": datetime(2015, 9, 5, 0, 30),
                "09/05/2015 01:30:00 PM": datetime(2015, 9, 5, 13, 30),
            },
        ),
        (
            {"type": "datetime", "format": "unix_ms"},
            {"1500": datetime(1970, 1, 1, 0, 0, 1, 500_000)},
        ),
        (
            {"type": "datetime", "timezone": "Europe/Berlin"},
            {
                "2022-01-01 12:00": datetime(2022, 1, 1, 11),
                "2022-07-01 12:00": datetime(2022, 7, 1, 10),
                "2022-07-01T12:00-01:00": datetime(2022, 7, 1, 13),
                "2022-03-27 02:30": datetime(2022, 3, 27, 1, 30),
                "2022-10-30 02:30": datetime(2022, 10, 30, 1, 30),
            },
        ),
        (
            {"type": "date", "timezone": "America/Chicago"},
            {"2022-01-02T03:00Z": date(2022, 1, 1), "2022-01-02T03:00": date(2022, 1, 2)},
        ),
    ],
)
def test_text(keys, expected):
    assert read(list(expected), **keys) == list(expected.values())


@pytest.mark.parametrize(
    ("stored", "keys", "expected"),
    [
        (pa.array([0.1, float("nan")], pa.float32()), {"type": "number"}, [0.1, None]),
        (pa.array([2.0, 2.5, 2.0**53, None]), {"type": "integer"}, [2, BAD, BAD, None]),
        (pa.array([-9999.0, 1.0]), {"type": "number", "nulls": ("n/a", "-9999")}, [None, 1]),
        (pa.array([2**62 + 1, None]), {"type": "string"}, [str(2**62 + 1), None]),
        (pa.array([2**64 - 1, 1], pa.uint64()), {"type": "integer"}, [BAD, 1]),
        (pa.array([Decimal("0.30"), Decimal("2.00")]), {"type": "number"}, [0.3, 2]),
        (pa.array([20220309]), {"type": "date", "format": "%Y%m%d"}, [date(2022, 3, 9)]),
        (
            pa.array([datetime(2022, 7, 1, 12, tzinfo=UTC)], pa.timestamp("ns", "Asia/Tokyo")),
            {"type": "datetime", "timezone": "Europe/Berlin"},
            [datetime(2022, 7, 1, 12)],
        ),
    ],
)
def test_typed_columns(stored, keys, expected):
    assert read(stored, **keys) == expected


def test_an_unreadable_value_fails_only_the_calls_that_depend_on_it(project):
    project.text("a.csv", "lon,lat,n,m\n1,1,5,1\n\n2,2,many,2\n")
    project.declare(a=XY | {"fields": {"n": {"type": "integer"}, "m": {"type": "integer"}}})
    total = {"stat": "sum", "field": "n"}
    first = [{"field": "m", "op": "eq", "value": 1}]
    with project.connect() as runner:
        for _ in range(2):
            answer = runner.call("find_features", {"layer": "a"})
            assert [feature["n"] for feature in answer["features"]] == [5, None]
            assert [note["code"] for note in answer["notes"]] == ["unreadable_value"]
        assert runner.call("find_features", {"layer": "a", "where": first})["notes"] == []
        for tool, arguments in [
            ("find_features", {"where": [{"field": "n", "op": "is_null", "value": True}]}),
            ("find_features", {"order_by": {"field": "n", "direction": "asc"}}),
            ("spatial_summarise", {"group_by": "n"}),
            ("spatial_summarise", {"metrics": [total]}),
            ("spatial_rank", {"figures": [total | {"stat": "own"}]}),
            ("spatial_rank", {"figures": [total | {"ref": "a", "radius_m": 5}]}),
            ("spatial_rank", {"figures": [{"stat": "own", "field": "m"}], "merge_by": "n"}),
        ]:
            answer = runner.call(tool, {"layer": "a", **arguments})
            assert answer.get("code") == "data_mismatch", answer
            assert "many" not in answer["message"]
    assert project.verify() == [(1, "type-differs")]
    assert "(many; first in row 4)" in project.said.stdout


@pytest.mark.parametrize(
    ("declared", "kind", "good", "bad"),
    [
        ("REAL", "number", 0.1 + 0.2, "n/a"),
        ("REAL", "number", 1e-30, "1,5"),
        ("INTEGER", "integer", 2**62 + 1, 1.5),
        ("INTEGER", "integer", 1, b"\xff"),
        ("BOOLEAN", "boolean", True, "perhaps"),
        ("DATE", "date", "2020-02-29", "2021-02-29"),
        ("DATETIME", "datetime", "2020-02-29T01:02:03Z", "soon"),
    ],
)
def test_a_geopackage_column_that_holds_another_type(project, declared, kind, good, bad):
    project.points("a.gpkg", {"n": [1, 2, 3]})
    with sqlite3.connect(project.data / "a.gpkg") as database:
        for (name,) in database.execute(
            "SELECT name FROM sqlite_master WHERE type = 'trigger'"
        ).fetchall():
            database.execute(f'DROP TRIGGER "{name}"')
        database.execute(f"ALTER TABLE a ADD COLUMN v {declared}")
        database.executemany("UPDATE a SET v = ? WHERE fid = ?", [(good, 1), (bad, 2)])
    database.close()
    project.declare(a={"fields": {"v": {"type": kind}}})
    assert project.values("v") == [good, None, None]
    assert project.call("spatial_summarise", group_by="v")["code"] == "data_mismatch"
    assert project.verify() == [(1, "type-differs")]
    assert "feature id 2" in project.said.stdout


def test_what_a_dbf_holds_is_read_as_it_is(project):
    columns = {"v": [1.25, 7.75, 6.5], "w": [True, False, False], "big": [1.5, 2.5, 3.5]}
    project.points("a.shp", {name: np.array(values) for name, values in columns.items()})
    table = (project.data / "a.dbf").read_bytes()
    for old, new in [
        (b"7.750000000000000F", b"              n/a "),
        (b"      1.500000000000000", b"     123456789012345679"),
    ]:
        assert old in table
        table = table.replace(old, new)
    (project.data / "a.dbf").write_bytes(table)
    kinds = {"v": "number", "w": "boolean", "big": "string"}
    project.declare(a={"fields": {name: {"type": kind} for name, kind in kinds.items()}})
    assert [[f[name] for name in kinds] for f in project.call()["features"]] == [
        [1.25, True, "123456789012345679"],
        [None, None, "2.5"],
        [6.5, False, "3.5"],
    ]
    assert project.verify() == [(1, "type-differs")]


def test_sync_keeps_unlisted_values_to_itself(project):
    project.text("a.csv", "lon,lat,owner,kind\n1,1,secret,new\n")
    listed = {"type": "string", "values": ["old"]}
    project.declare(a=XY | {"fields": {"owner": listed | {"list_values": False}, "kind": listed}})
    assert project.sync() == 0
    assert "new" in project.spec.read_text()
    assert "secret" not in project.spec.read_text() + project.said.output
