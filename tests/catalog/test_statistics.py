"""What `init` drafts from tables of statistics. Expected rows and totals are worked out here."""

import itertools
import random

import pytest
import shapely

import servers
from geocontract.backends.files import reader
from geocontract.backends.files.formats import cells

NAMES = ["Alder", "Birch", "Cèdre", "St. Elmo", "Fir", "Hazel"]
CODES = [f"01{county:03}" for county in (1, 3, 5, 7, 9, 11)]
PEOPLE = [113, 227, 359, 431, 577, 683]
ROWS = list(zip(CODES, NAMES, PEOPLE, strict=True))
PLACED = dict(zip(NAMES, PEOPLE, strict=True))


def areas(project, **columns):
    boxes = [shapely.box(n, 0, n + 1, 1).wkt for n in range(6)]
    project.store("areas.geojson", boxes, {"NAME": NAMES} | (columns or {"GEOID": CODES}))


def lines(pattern, rows=ROWS):
    return "".join(
        pattern.format(code=code, n=int(code), name=name, county=code[2:], people=people) + "\n"
        for code, name, people in rows
    )


def read(project, field="people", layer="a"):
    """The draft's layer, and each row's area and value. Generating would take ten times as long."""
    layers = project.draft()
    drafted, files = layers[layer], reader.read(project.data, layers[layer])
    names = [None] * len(files)
    if drafted.located_by:
        by = reader.read(project.data, layers[drafted.located_by.layer])
        files = files.kept_by(by)
        rows, problems = files.feature_rows(by)
        assert not any(problem.breaks_calls for problem in problems)
        names = [NAMES[row] if row >= 0 else None for row in rows]
    values, misfits = files.read(drafted.fields[field])
    assert not misfits.any()
    return drafted, list(zip(names, values.to_pylist(), strict=True))


OTHER_STATE = [(f"02{code[2:]}", name, 9000) for code, name, _ in ROWS]
SPELLINGS = {
    "lost zeros": lines("{n},{people}"),
    "a decimal point": lines("{n}.0,{people}"),
    "a prefix": lines("0500000US{code},{people}"),
    "a prefix that ends in digits": lines("2021A0003{code},{people}"),
    "a name after it": lines("{code} : {name},{people}"),
    "in brackets": lines("Town of {name} ({code}),{people}"),
    "a footnote": lines("{name},{people}").replace("Fir", "Fir 3/").replace("Alder", "Alder*"),
    "capitals": lines("{name},{people}").upper().replace("È", "E").replace(".", ""),
    "a word and a parent": lines('"{name} County, Somestate",{people}'),
    "zeros after it": lines("{code}000,{people}"),
    "a spreadsheet's guard": lines('"=""{code}""",{people}'),
    "a dash": lines("01-{county},{people}"),
    "a prefix with a number": lines("ZCTA5 {code},{people}"),
    "a whole nation": lines("{code},{people}", [*ROWS, *OTHER_STATE, ("03001", "", 5)]),
}


@pytest.mark.parametrize("way", SPELLINGS)
def test_a_key_that_is_spelt_another_way(project, way):
    areas(project)
    project.text("a.csv", f"geo,people\n{SPELLINGS[way]}")
    assert read(project)[1] == list(PLACED.items())


@pytest.mark.parametrize(
    ("columns", "pattern"),
    [
        ({"GEOID": CODES, "COUNTYFP": [code[2:] for code in CODES]}, "{state},{county}"),
        ({"GEOID": CODES}, "{state:.0f},{number}"),
        ({"STATEFP": ["01"] * 6, "COUNTYFP": [code[2:] for code in CODES]}, "{state},{number}"),
        ({"STATE_NAME": ["1"] * 6}, "{state},{name}"),
    ],
)
def test_a_key_in_two_columns(project, columns, pattern):
    areas(project, **columns)
    rows = (
        pattern.format(state=int(c[:2]), county=c[2:], number=int(c[2:]), name=name) + f",{people}"
        for c, name, people in [*ROWS, *OTHER_STATE]
    )
    project.text("a.csv", "state,county,people\n" + "\n".join(rows))
    assert read(project)[1] == list(PLACED.items())


@pytest.mark.parametrize(
    "table",
    [
        "state,county,people\n" + lines("01,{county},{people}") + lines("02,{county},9000"),
        "county,people\n" + lines('"{name}, Upstate",{people}') + lines('"{name}, Downstate",9'),
        "geo,people\n" + lines("US01{county},{people}") + lines("US02{county},9000"),
        "region,town,people\nSouth,Fir,9\nSouth,Oak,9\n" + lines("North,{name},{people}"),
    ],
    ids=["codes", "names", "prefixes", "one namesake"],
)
def test_half_of_a_key_is_no_link(project, table):
    areas(project, COUNTYFP=[code[2:] for code in CODES])
    project.text("a.csv", table)
    assert project.draft()["a"].geometry == "none"


@pytest.mark.parametrize(
    ("ids", "header", "is_linked"),
    [
        (range(1, 7), "total", False),
        (range(1, 7), "areas", False),
        (range(1, 7), "area", True),
        ([310, 1275, 4410, 5023, 7781, 9104], "where", True),
    ],
)
def test_whole_numbers_need_a_name_or_more_than_chance(project, ids, header, is_linked):
    areas(project, id=list(ids))
    project.text("a.csv", f"{header},people\n" + "".join(f"{n},50\n" for n in ids))
    assert bool(project.draft()["a"].located_by) == is_linked


@pytest.mark.parametrize(
    ("layer", "header", "is_linked"),
    [
        ("counties", "county", True),
        ("counties", "count", False),
        ("departements", "dep", True),
        ("districts", "distance", False),
    ],
)
def test_a_name_like_the_layers(project, layer, header, is_linked):
    project.points(f"{layer}.geojson", {"id": [1, 2, 3]})
    project.text("a.csv", f"{header},people\n1,50\n2,60\n3,70\n")
    assert bool(project.draft()["a"].located_by) == is_linked


def test_figures_with_a_decimal_point_are_numbers_too(project):
    project.text("b.csv", "lon,lat,size\n" + "".join(f"1,1,{n}.0\n" for n in range(10, 16)))
    project.text("a.csv", "name,age\n" + "".join(f"P{n},{n}.0\n" for n in range(8, 30)))
    assert project.draft()["a"].geometry == "none"


def test_short_codes_match_a_long_list_by_chance(project):
    codes = ["".join(each) for each in itertools.product("ABCDEFGHIJKLMNOPQRSTU", repeat=2)]
    project.text("b.csv", "lon,lat,sign\n" + "".join(f"1,1,{code}\n" for code in codes))
    countries = ("US", "FR", "DE", "IT", "JP", "ZA", "NZ", "MX")
    project.text("a.csv", "country,medals\n" + "".join(f"{code},50\n" for code in countries))
    assert project.draft()["a"].geometry == "none"


@pytest.mark.parametrize(
    ("column", "values"), [("year", [2019, 2020, 2021]), ("risk", ["High", "Medium", "Low"])]
)
def test_a_property_that_differs_in_every_feature_is_no_key(project, column, values):
    project.points("b.geojson", {column: values})
    project.text("a.csv", f"{column},spent\n" + "".join(f"{value},50\n" for value in values))
    assert project.draft()["a"].geometry == "none"


def test_the_other_end_of_a_journey_is_named(project):
    areas(project)
    project.text("a.csv", "home,work,n\n" + "".join(f"{a},{b},1\n" for a in CODES for b in CODES))
    assert project.draft()["a"].located_by.column == "home"
    assert "the column work would fit as well" in project.said.stderr


def test_a_word_in_front_of_a_layers_numbers_is_no_evidence(project):
    areas(project, title=[f"Area {n}" for n in range(1, 7)])
    project.text("a.csv", "days,people\n" + "".join(f"{n},50\n" for n in range(1, 7)))
    assert project.draft()["a"].geometry == "none"


def test_placeholders_among_the_boundaries_codes(project):
    areas(project, iso=["AAA", "-99", "CCC", "-99", "EEE", "FFF"])
    project.text("a.csv", "iso,people\nAAA,1\nCCC,3\nEEE,5\nFFF,6\n")
    assert read(project)[1] == [("Alder", 1), ("Cèdre", 3), ("Fir", 5), ("Hazel", 6)]
    assert project.verify() == []


FIRST, REST = lines("{code},{people}", ROWS[:3]), lines("{code},{people}", ROWS[3:])
NOT_ROWS = {
    "a total": f"{FIRST}{REST}Total,2390\n",
    "the nation first": f"Somewhere,2390\n{FIRST}{REST}",
    "a total with no name": f"{FIRST}{REST},2390\n",
    "regions": f"{FIRST}North,699\n{REST}South,1691\nSomewhere,2390\n",
    "a sum with the key of its first part": f"01001,2390\n{FIRST}{REST}",
    "numbered notes": f"{FIRST}{REST}\nNotes\n1,Provisional\n2,Revised\n",
    "the query below a rule": f"{FIRST}{REST}---\nDataset: deaths\n---\n",
    "headings": f"North,\n{FIRST}South,\n{REST}",
    "notes": f'{FIRST}{REST}\nCounts are provisional\n"1","{"A long note. " * 5}"\nSource: us\n',
    "a last word": f"{FIRST}{REST}End of report\n",
    "a source": f"{FIRST}{REST}Source: the census\n",
    "the header again": f"{FIRST}code,people\n{REST}",
}


@pytest.mark.parametrize("way", NOT_ROWS)
def test_sums_and_notes_are_skipped(project, way):
    areas(project)
    project.text("a.csv", f"code,people\n{NOT_ROWS[way]}")
    assert read(project)[1] == list(PLACED.items())
    assert project.verify() == []


def test_a_row_that_may_be_real_is_kept(project):
    areas(project)
    rows = lines("{name},{people}").replace("Birch", "Brich")
    project.text("a.csv", f"area,people\n{rows}Unknown,10\nTotal,2400\n")
    assert [value for _, value in read(project)[1]] == [*PEOPLE, 10]
    assert "(Brich and Unknown); those count in totals" in project.said.stderr


@pytest.mark.parametrize(("row", "is_kept"), [("Hazle,1500", True), ("Metro area,1017", False)])
def test_a_large_row_is_a_feature_only_if_it_is_spelt_like_one(project, row, is_kept):
    areas(project)
    project.text("a.csv", f"area,people\n{lines('{name},{people}', ROWS[:5])}{row}\n")
    assert len(read(project)[1]) == 5 + is_kept


def test_small_places_beside_a_misspelt_one_are_kept(project):
    areas(project)
    project.text("a.csv", f"area,people\n{lines('{name},{people}', ROWS[1:])}Erle,113\nIslet,7\n")
    assert sum(people for _, people in read(project)[1]) == 2397


def test_a_repeated_row_is_pointed_out(project):
    areas(project)
    project.text("a.csv", "code,year,n\n01003,2020,7\n" + lines("{code},2020,1\n{code},2021,2"))
    assert project.draft()["a"].separate_by == ("year",)
    assert '"01003" has more rows than the rest' in project.said.stderr


TOWNS = [(f"Town {n}", 1000 + 37 * n * n) for n in range(24)]


def outline(rows, sizes):
    """With a sum before each run of rows, and before each run of those."""
    if not sizes:
        return rows
    runs = (rows[at : at + sizes[0]] for at in range(0, len(rows), sizes[0]))
    return [
        row
        for run in runs
        for row in [
            (f"{len(run)} from {run[0][0]}", sum(n for _, n in run)),
            *outline(run, sizes[1:]),
        ]
    ]


@pytest.mark.parametrize("step", [1, -1], ids=["above", "below"])
@pytest.mark.parametrize("sizes", [[], [6], [24, 6]])
def test_sums_of_any_name_in_a_table_that_nothing_locates(project, sizes, step):
    rows = outline(TOWNS, sizes)[::step]
    project.text("a.csv", "area,people\n" + "".join(f"{name},{n}\n" for name, n in rows))
    assert [n for _, n in read(project)[1]] == [n for _, n in TOWNS[::step]]


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("Oak,50\nElm,60\nAll Saints,90\nFir,70\nAsh,80", [50, 60, 90, 70, 80]),
        ("2019,511\n2020,702\n2021,913\nTotal,2126", [511, 702, 913]),
    ],
)
def test_a_total_by_its_name_and_its_size(project, rows, kept):
    project.text("a.csv", f"which,people\n{rows}\n")
    assert [n for _, n in read(project)[1]] == kept


@pytest.mark.parametrize("last", ["Total,2390\n", "Everything,2390\n"])
def test_a_table_that_nothing_locates(project, last):
    project.text("a.csv", "office,spent\n" + lines("{name},{people}") + last)
    assert project.draft()["a"].geometry == "none"
    assert (project.values("spent"), project.verify()) == (PEOPLE, [])


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (
            "GEO_ID,B1_001E,B1_001M,\nGeography,Estimate!!Total,Margin of Error!!Total,",
            ["B1_001E Estimate!!Total", "B1_001M Margin of Error!!Total"],
        ),
        ("Code,People,\n,2020,2021", ["People 2020", "People 2021"]),
        ("Table 1\n\n,Men,,Women\nCode,0-17,18+,18+", ["Men 0-17", "Men 18+", "Women 18+"]),
        ("Population\nCode,2020,2021", ["2020", "2021"]),
        ("", ["field_2", "field_3"]),
    ],
)
def test_the_rows_of_a_header(project, header, names):
    areas(project)
    rows = lines("{code}" + ",{people}" * len(names))
    project.text("a.csv", f"{header}\n{rows}")
    fields = list(project.draft()["a"].fields.values())[1:]
    assert [field.column for field in fields] == names
    assert [field.additive for field in fields] == ["Margin" not in name for name in names]
    assert read(project, fields[0].name)[1] == list(PLACED.items())


@pytest.mark.parametrize(
    ("header", "parts", "separate"),
    [
        ("year", {2020: 3, 2021: 4}, ["year"]),
        ("when", {"2020-Q1": 3, "2020-Q2": 4}, ["when"]),
        ("indicator", {"A": 3, "B": 4}, ["indicator"]),
        ("topic", {"Households": 3, "Median income": 400}, ["topic"]),
        ("sex", {"Male": 3, "Female": 4, "Both sexes": 7}, ["sex"]),
        ("sex", {"M": 3, "F": 3, "T": 6}, ["sex"]),
        ("age", {"15 and over": 9, "15 to 24": 2, "25 to 54": 4}, ["age"]),
        ("sex", {1: 3, 2: 4, 9: 7}, ["sex"]),
        ("sex,year", {"M,2020": 3, "F,2020": 4, "M,2021": 5, "F,2021": 6}, ["year"]),
        ("var,year", {"1,2020": 3, "2,2020": 4, "1,2021": 5, "2,2021": 6}, ["year"]),
        ("kind", {"noise": 1, "litter": 2, "trees": 3}, []),
    ],
)
def test_rows_that_are_never_combined(project, header, parts, separate):
    areas(project)
    rows = (f"{c},{part},{n * times}\n" for c, _, n in ROWS for part, times in parts.items())
    project.text("a.csv", f"code,{header},people\n{''.join(rows)}")
    assert list(project.draft()["a"].separate_by) == separate
    assert ("delete that if the rows count events" in project.said.stderr) == bool(separate)


@pytest.mark.parametrize(("header", "separate"), [("item", ("item",)), ("category", ())])
def test_a_value_with_no_name_may_be_of_several_measures(project, header, separate):
    areas(project)
    project.text("a.csv", f"code,{header},value\n" + lines("{code},a,{people}\n{code},b,9"))
    assert project.draft()["a"].separate_by == separate


def test_a_figure_that_is_the_same_everywhere_is_no_category(project):
    areas(project)
    project.text("a.csv", "code,n,sex\n" + lines("{code},10,M\n{code},11,F\n{code},21,Total"))
    assert project.draft()["a"].separate_by == ("sex",)


def test_events_add_up_over_the_years(project):
    areas(project)
    rows = (f"{n},{CODES[n * n % 6]},{2020 + n % 3},{n * 10}\n" for n in range(60))
    project.text("a.csv", f"case,code,year,damage\n{''.join(rows)}")
    assert project.draft()["a"].separate_by == ()


@pytest.mark.parametrize("addresses", [300, 1000, 5000])
def test_events_at_addresses_that_recur_add_up(project, addresses):
    pick = random.Random(0).randrange
    rows = (
        f"10.{pick(addresses):04},50,{2015 + pick(8)},kind {pick(9)},{pick(900)}\n"
        for _ in range(1000)
    )
    project.text("a.csv", f"lon,lat,year,work,cost\n{''.join(rows)}")
    assert project.draft()["a"].separate_by == ()


def test_a_key_that_is_only_on_its_first_row(project):
    areas(project)
    project.text("a.csv", "code,sex,people\n" + lines("{code},M,{people}\n,F,1"))
    assert read(project)[1] == [each for n, p in PLACED.items() for each in ((n, p), (n, 1))]


ADDITIVE = {
    "households": ("20", True),
    "age_65_up": ("20", True),
    "Working age population": ("20", True),
    "cost_per_year": ("2000", True),
    "area_km2": ("0.5", True),
    "MedianIncome": ("52000", False),
    "mean_rent": ("900", False),
    "PCT_POV": ("20", False),
    "cases_per_100k": ("200", False),
    "taux de chômage": ("7", False),
    "year_built": ("1950", False),
    "POPDENSITY": ("900", False),
    "unemploymentrate": ("7", False),
    "corporate": ("7", True),
    "turnout": ("0.5", False),
    "jobless": ("5%", False),
}


def test_numbers_that_do_not_add_up(project):
    areas(project)
    values = ",".join(value for value, _ in ADDITIVE.values())
    project.text("a.csv", f"code,{','.join(ADDITIVE)}\n" + lines("{code}," + values))
    drafted = {f.column: f.additive for f in project.draft()["a"].fields.values() if f.numeric}
    assert drafted == {name: adds for name, (_, adds) in ADDITIVE.items()}
    assert "write `weight: households`" in project.said.stderr


MARKED = {
    "marks": (["x", "..", "<5", "(D)", ": c", "6"], [None] * 5 + [6]),
    "numbers": (["-9999", "-666666666", "-99", "-8", "4", "6"], [None] * 3 + [-8, 4, 6]),
    "flags": (["120 p", "250,000+", "2,500-", "7*", "8 (r)", "9"], [120, 250000, 2500, 7, 8, 9]),
    "signs": (["~120", "*130", "140¹", "\uff11\uff15\uff10", "1", "2"], [120, 130, 140, 150, 1, 2]),
    "raster": (["-3.4028235e+38", "1.5", "2", "3", "4", "5"], [None, 1.5, 2, 3, 4, 5]),
    "net": (["($12,000)", "$5", "$1,000", "$0", "($1)", "$2"], [-12000, 5, 1000, 0, -1, 2]),
    "cases": (["(12)", "5", "1", "0", "(1)", "2"], [12, 5, 1, 0, 1, 2]),
    "ct": ([f"535012{n}.0{n}" for n in range(6)],) * 2,
    "block": (["1", "2", "3", "4", "5", "2A"],) * 2,
    "closed": (["1899-12-30", *["2020-01-02"] * 5], [None, *["2020-01-02"] * 5]),
}


def test_marks_in_and_beside_values(project):
    rows = zip(*(written for written, _ in MARKED.values()), strict=True)
    project.workbook("a.xlsx", Data=[list(MARKED), *rows], Sheet2=[])
    layer = project.draft()["a"]
    files = reader.read(project.data, layer)
    for name, (_, expected) in MARKED.items():
        values, misfits = files.read(layer.fields[name])
        values = cells.as_text(values) if layer.fields[name].temporal else values
        assert (values.to_pylist(), misfits.any()) == (expected, False), name
    assert "Sheet2:" not in project.said.stderr


@pytest.mark.parametrize("odd", ["shared", "35-"])
def test_what_may_be_a_real_value_is_never_passed_over(project, odd):
    project.text("a.csv", "name,beds\n" + lines("{name},{people}") + f"Oak,{odd}\n")
    beds = project.draft()["a"].fields["beds"]
    assert (beds.nulls, beds.flags) == ((), ())
    assert odd in project.said.stderr.partition("; first in row 8)")[0][-10:]


@pytest.mark.parametrize("last", ["Total,,,2390,", "Total,,,2390,9", "Total,6,6,2390,9"])
def test_a_row_of_sums_is_no_shifted_row(project, last):
    project.text(
        "a.csv", "name,lon,lat,people,rate\n,,,-,%\n" + lines("{name},1,1,{people},2") + last
    )
    assert [people for _, people in read(project)[1]] == PEOPLE


def test_a_cap_shows_that_a_comma_parts_thousands(project):
    project.text("a.csv", 'name,rent,depth\na,45000,"1,250"\nb,"250,000+","2,125"\n')
    assert [value for _, value in read(project, "rent")[1]] == [45000, 250000]
    assert project.draft()["a"].fields["depth"].type == "string"


def test_fractions_under_a_heading_of_percent(project):
    project.workbook("a.xlsx", Data=[["name", "share_pct"], ["a", 0.06], ["b", 0.5]])
    assert project.draft()["a"].fields["share_pct"].unit is None
    assert "if 0.06 means 6%" in project.said.stderr


def test_checks_come_worst_first(project):
    project.text("a.csv", "a,b,c\nn/a,01/02/2020,-9999\n1,02/03/2020,1\n2,03/04/2020,2\n")
    project.draft()
    order = ["can change an answer", "-9999", "day and month", "only tidiness", "n/a"]
    assert sorted(order, key=project.said.stderr.index) == order


def test_a_draft_answers_and_refuses_as_it_should(project):
    areas(project)
    rows = (f"0500000US{c},{year},{n + year}\n" for c, _, n in ROWS for year in (2020, 2021))
    project.text("a.csv", f"geo,year,people\nTotal,2020,14510\n{''.join(rows)}")
    project.draft()
    asked = {"layer": "a", "per_ref": "areas", "metrics": [{"stat": "sum", "field": "people"}]}
    with project.connect() as runner:
        assert runner.call("spatial_summarise", asked)["status"] == "rejected"
        where = [{"field": "year", "op": "eq", "value": 2020}]
        groups = runner.call("spatial_summarise", asked | {"where": where})["groups"]
    found = {group["zone"]["label"]: group["sum_people"] for group in groups}
    assert found == {name: people + 2020 for name, people in PLACED.items()}


def test_a_table_of_statistics_in_a_database(project, postgres):
    project.data = postgres.database()
    places = ", ".join(
        f"('{code}', '{name}', ST_MakeEnvelope({n}, 0, {n + 1}, 1, 4326))"
        for n, (code, name, _) in enumerate(ROWS)
    )
    rows = ", ".join(
        f"({code[:2]}, {code[2:]}, {year}, {people}, {-9999 if people < 200 else 5})"
        for code, _, people in [*ROWS, *OTHER_STATE]
        for year in (2020, 2021)
    )
    servers.execute(
        project.data,
        f"""CREATE TABLE areas AS SELECT * FROM (VALUES {places}) t (geoid, name, geom);
        CREATE TABLE a AS SELECT * FROM (VALUES {rows}) t (state, county, year, people, cases);
        CREATE TABLE budget AS SELECT 1 AS id, 5 AS spent""",
    )
    layers = project.draft()
    assert (layers["a"].separate_by, layers["a"].fields["cases"].nulls) == (("year",), ("-9999",))
    assert layers["budget"].geometry == "none"
    answer = project.call(
        "spatial_summarise",
        per_ref="areas",
        where=[{"field": "year", "op": "eq", "value": 2020}],
        metrics=[{"stat": "sum", "field": "people"}],
    )
    assert answer["status"] == "ok", answer
    assert {group["zone"]["label"]: group["sum_people"] for group in answer["groups"]} == PLACED
