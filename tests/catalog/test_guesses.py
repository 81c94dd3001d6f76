"""What `init` works out about a plain table, and where it says that it cannot."""

import csv
import io

import pytest
import shapely
import xlsxwriter

from geocontract.contract.layers import ReadOptions

TABLE = "name,lat,lon,size\nSüßwerk,52.512,13.421,7.25\nMühle,52.498,13.402,1100.5\n"
GERMAN = TABLE.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    ("text", "encoding", "options"),
    [
        (TABLE, "utf-8-sig", {}),
        (TABLE.replace("\n", "\r"), "utf-8", {}),
        (TABLE.replace(",", " , "), "utf-8", {}),
        (TABLE.replace("\n", ",\n"), "utf-8", {}),
        (TABLE.replace(",", "\t"), "utf-16", {"encoding": "utf-16", "delimiter": "\t"}),
        (GERMAN, "cp1252", {"encoding": "cp1252", "delimiter": ";", "decimal": ","}),
        (GERMAN.replace("1100", "1.100"), "utf-8", {"delimiter": ";", "decimal": ","}),
        (GERMAN.replace("52,", "52.").replace("13,", "13."), "utf-8", {"delimiter": ";"}),
        (
            f"Sites, by size\nSource:;us\n\n{GERMAN}",
            "utf-8",
            {"delimiter": ";", "decimal": ",", "header_row": 4},
        ),
        (f"what,where,where,how big\n{TABLE}", "utf-8", {"header_row": 2}),
    ],
)
def test_however_a_table_is_saved(project, text, encoding, options):
    project.text("a.csv", text, encoding)
    assert project.draft()["a"].read_options == ReadOptions(**options)
    assert [list(feature.values())[1:] for feature in project.call()["features"]] == [
        ["Süßwerk", 7.25, 13.421, 52.512],
        ["Mühle", 1100.5, 13.402, 52.498],
    ]


@pytest.mark.parametrize(
    ("header", "row", "columns"),
    [
        (
            "X Coordinate,Y Coordinate,Latitude,Longitude",
            "1170000,1900000,41.8,-87.6",
            "Longitude Latitude",
        ),
        (
            "LINREFX,LINREFY,XGCSWGS84,YGCSWGS84",
            "790000.5,5820000.5,13.4,52.5",
            "XGCSWGS84 YGCSWGS84",
        ),
        ("Breitengrad,Längengrad", "52.5,13.4", "Längengrad Breitengrad"),
        ("Länge,Breite", "13.4012,52.5123", "Länge Breite"),
        ("Länge_m,Breite_m,X,Y", "12.5,2.2,13.4,52.5", "X Y"),
        ("Centre,Shape", '"1.5, 1.5","{""type"":""Point"",""coordinates"":[1,2]}"', "Shape"),
        ("lat,lon", "5.25e1,1.34e1", "lon lat"),
        ("stop_lat,stop_lon", "52.5,13.4", "stop_lon stop_lat"),
        ("lon,lat,shape", '1,1,"LINESTRING (0 0, 2 2)"', "shape"),
        ("name,Location", 'a,"1 Main St\n(41.8, -87.6)"', "Location"),
    ],
)
def test_the_columns_of_the_geometry(project, header, row, columns):
    project.text("a.csv", f"{header}\n{row}\n")
    assert " ".join(project.draft()["a"].geometry_columns.values()) == columns


COLUMNS = {
    "beds": (["9", "10", ""], "integer", None, ()),
    "whole": (["9.0", "10.0", "n/a"], "integer", None, ("n/a",)),
    "depth": (["1.5", "-9999", "2"], "number", None, ("-9999",)),
    "income": (["-666666666", "-999999999", "5"], "integer", None, ("-999999999", "-666666666")),
    "balance": (["-999", "-5", "5"], "integer", None, ("-999",)),
    "section": (["2E1", "3E2", "1"], "string", None, ()),
    "tract": (["101.10", "101.1", "102"], "string", None, ()),
    "padded": (["850", "12.400", "3.155"], "string", None, ()),
    "fixed": (["850.000", "12.400", "3.155"], "number", None, ()),
    "local": (["2024-02-01T00:30:00+01:00"] * 3, "datetime", None, ()),
    "report_dat": (["1650000000000"] * 3, "datetime", "unix_ms", ()),
    "fee": (["$1,250.50", "$75.00", "-$5.00"], "number", "$1,234.5", ()),
    "people": (["1,234", "12,345,678", "9"], "integer", "1,234.5", ()),
    "share": (["5%", "12.5%", "0%"], "number", "1234.5%", ()),
    "block": (["01067", "10115", "4109"], "string", None, ()),
    "zip": (["60614", "60615", "60616"], "string", None, ()),
    "parcel": (["123456789012345678", "1", "2"], "string", None, ()),
    "house": (["1", "2a", "3b"], "string", None, ()),
    "note": (["n/a", "", "x"], "string", None, ("",)),
    "arrest": (["true", "FALSE", ""], "boolean", None, ()),
    "iso": (["2020-01-02T00:00:00.000", "2020-01-03T00:00:00.000", ""], "date", None, ()),
    "german": (["03.02.2022", "25.12.2022", "-"], "date", "%d.%m.%Y", ("-",)),
    "ended": (["03.02.2022", "04.02.2022", ""], "date", "%d.%m.%Y", ()),
    "seen": (["09/25/2015 01:30:00 PM"] * 3, "datetime", "%m/%d/%Y %I:%M:%S %p", ()),
    "worded": (["3 Feb 2022"] * 3, "date", "%d %b %Y", ()),
    "unsure": (["01-04-2022", "02-05-2022", ""], "string", None, ("",)),
    "short": (["25-12-22", "26-12-22", "27-12-22"], "string", None, ()),
    "start_date": (["20220309", "20221231", ""], "date", "%Y%m%d", ()),
    "edit_date": (["1650000000000"] * 3, "datetime", "unix_ms", ()),
    "kind": (["Park", "PARK", "Pool"], "string", None, ()),
}


def test_types_from_text(project):
    text = io.StringIO()
    rows = zip(*(values for values, *_ in COLUMNS.values()), strict=True)
    csv.writer(text).writerows([["lon", "lat", *COLUMNS], *([1.5, 1.5, *row] for row in rows)])
    project.text("a.csv", text.getvalue())
    fields = project.draft()["a"].fields
    drafted = {name: (f.type, f.format, f.nulls) for name, f in fields.items() if f.column}
    assert drafted == {name: expected[1:] for name, expected in COLUMNS.items()}
    for words in (
        "unsure is left as text, since day and month cannot be told apart",
        "short is left as text",
        "padded is left as text, since a decimal mark cannot be told",
        "days and hours are those of +01:00",
        "ended does not show its day from its month",
        "kind differ only in letter case (Park and PARK)",
        'depth has "-9999"',
    ):
        assert words in project.said.stderr
    assert project.verify() == []
    assert project.values("fee") == [1250.5, 75, -5]


@pytest.mark.parametrize("values", [("1.234", "2.500"), ("1,234", "2,500")])
def test_a_mark_that_may_part_thousands_is_not_guessed(project, values):
    project.text("a.csv", "lon;lat;n\n" + "".join(f"1;1;{value}\n" for value in values))
    assert project.draft()["a"].fields["n"].type == "string"
    assert "separator of thousands" in project.said.stderr


def test_one_odd_value_does_not_make_a_column_text(project):
    project.text("a.csv", "lon,lat,n\n" + "".join(f"1,1,{n}\n" for n in [*range(20), "12 or 13"]))
    assert project.draft()["a"].fields["n"].type == "integer"
    assert '("12 or 13"; first in row 22)' in project.said.stderr


def test_a_row_of_sums_below_positions_is_skipped(project):
    project.text("a.csv", "name,lon,lat,n\na,1,1,5\nb,2,2,6\nTotal,,,11\n")
    project.draft()
    assert project.values("n") == [5, 6]


def test_a_spreadsheets_days(project):
    project.text("a.csv", "lon,lat,opened\n1.5,1.5,44269.75\n")
    project.draft()
    assert "`format: serial_days`" in project.said.stderr
    fields = {"opened": {"type": "datetime", "format": "serial_days"}}
    layer = {"x_column": "lon", "y_column": "lat", "fields": fields}
    project.declare({"timezone": "Europe/Berlin"}, a=layer)
    assert project.values("opened") == ["2021-03-14T17:00:00Z"]


def test_shapes_as_geojson_in_a_cell(project):
    square = shapely.to_geojson(shapely.box(2, 48, 2.1, 48.1)).replace('"', '""')
    project.text("a.csv", f'name;Geo Point;Geo Shape\na;48.05, 2.05;"{square}"\nb;;\n')
    assert project.draft()["a"].geometry == "polygon"
    assert project.values("area_m2") == [pytest.approx(82.9e6, rel=1e-3), None]


def test_coordinates_with_a_spelling_of_their_own_stay_fields(project):
    project.text("a.csv", "lon,lat\n1.5,2.5\nn/a,n/a\n1.6,2.6\n")
    project.draft()
    assert (project.values("longitude"), project.verify()) == ([1.5, None, 1.6], [])


def test_text_that_is_merged_down_rows_holds_for_each(project):
    with xlsxwriter.Workbook(project.data / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["lon", "lat", "ward", "total"], [1, 1], [2, 2]]):
            sheet.write_row(number, 0, row)
        sheet.merge_range("C2:C3", "North")
        sheet.merge_range("D2:D3", 70)
    project.draft()
    assert (project.values("ward"), project.values("total")) == (["North"] * 2, [70, None])


def test_columns_of_kml_that_share_a_name_with_gdals(project):
    values = {"ID": "c7", "END": "Main St"}
    data = "".join(f'<Data name="{k}"><value>{v}</value></Data>' for k, v in values.items())
    point = "<Point><coordinates>1,2</coordinates></Point>"
    mark = f"<Placemark><ExtendedData>{data}</ExtendedData>{point}</Placemark>"
    project.text("a.kml", f"<kml><Document>{mark}</Document></kml>")
    project.draft()
    assert project.values("id") == ["c7"]
    assert "its column END cannot be read" in project.said.stderr


def test_a_list_of_records_is_not_called_damaged(project):
    project.points("a.gpkg", {"n": [1]})
    project.text("b.json", '[{"latitude": "41.8", "longitude": "-87.6"}]')
    project.draft()
    assert "is a list in JSON, and not GeoJSON" in project.said.stderr


def test_axes_that_seem_swapped_are_pointed_out(project):
    project.store("town.gpkg", [shapely.box(13, 52, 14, 53).wkt])
    project.text("a.csv", "x,y\n52.5,13.4\n")
    project.draft()
    assert "only with its axes swapped" in project.said.stderr


@pytest.mark.parametrize(
    ("columns", "label"),
    [
        (
            {
                "BEZNAME": ["Mitte"] * 3 + ["Pankow"] * 3,
                "PLR": list(map("Kiez {}".format, "abcdef")),
            },
            "plr",
        ),
        (
            {"objectid": [1, 2, 3, 4, 5, 6], "dist_num": ["8", "2", "31", "31", "4", "5"]},
            "dist_num",
        ),
        ({"Название": [f"Школа {n}" for n in range(6)]}, "nazvanie"),
        ({"name": ["same"] * 6, "objectid": [1, 2, 3, 4, 5, 6]}, None),
    ],
)
def test_a_label_tells_features_apart(project, columns, label):
    boxes = [shapely.box(n, 0, n + 1, 1).wkt for n in range(6)]
    project.store("police_districts.geojson", boxes, columns)
    assert project.draft()["police_districts"].label == label
