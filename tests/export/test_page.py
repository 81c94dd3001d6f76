"""The map's page, as a person uses it in a chat."""

import os
import re
import shutil
from pathlib import Path

import pytest
import shapely
from playwright.sync_api import expect
from pyproj import Geod
from shapely import LineString, Point, box

import datasets
import support
from export import chat
from geocontract.mcp import server
from geocontract.runtime import map_tools

pytestmark = pytest.mark.slow

GEOD = Geod(ellps="WGS84")
MARKUP = '</script><img src=x onerror="alert(1)"><!--'
# Ten by ten, from the south-west, and about square on the ground.
PLOTS = [
    box(n % 10 / 1000, n // 10 / 1000, (n % 10 + 1) / 1000, (n // 10 + 1) / 1000)
    for n in range(100)
]
LAYERS = {
    "plots": datasets.Layer(
        "polygon",
        4326,
        PLOTS,
        {
            "name": ("string", [MARKUP, *(f"Plot {n}" for n in range(2, 101))]),
            "price": ("number", [None, *(n * 37 % 100 + 0.123456 for n in range(2, 101))]),
        },
        {"label": "name"},
    ),
    "wells": datasets.Layer("point", 4326, list(shapely.centroid(PLOTS))),
    "lanes": datasets.Layer(
        "line", 4326, [LineString([(0, n / 1000), (0.01, n / 1000)]) for n in (2, 8)]
    ),
    "vaults": datasets.Layer("point", 4326, [Point(0, 0)]),
}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """A folder with the packages, and the host's script."""
    folder = tmp_path_factory.mktemp("node")
    return folder, chat.install(folder)


@pytest.fixture(scope="module")
def browser():
    with chat.chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def served(tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("plots")
    toolset = datasets.toolset_of(LAYERS, folder / "tools", format=2)
    data = datasets.store("files", LAYERS, folder / "data", request)
    with toolset.connect(data, authorize=lambda request: "vaults" not in request.layers) as runner:
        yield toolset, runner


@pytest.fixture(scope="module")
def client(served):
    with chat.client_of(server(*served)) as connected:
        yield connected


@pytest.fixture
def page(browser):
    with chat.tab(browser) as opened:
        yield opened


@pytest.fixture
def host(page, client, node):
    return chat.Chat(page, client, node[1])


def at(host, east, north):
    """The pixel of a place, counted in plots from the south-west, while all plots are in view."""
    frame = host["#map"].bounding_box()
    side = (min(frame["width"], frame["height"]) - 2 - 2 * 18) / 10
    x, y = host.pixel(0.5, 0.5)
    return x + (east - 5) * side * 1.0067, y - (north - 5) * side


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def wells_in(host, ref, predicate="within"):
    found = host.ask("spatial_query", layer="wells", predicate=predicate, region=datasets.ref(ref))
    return [int(row["ref"].partition(":")[2]) for row in found["features"]]


def colour_at(host, pixel):
    frame = host["#map"].bounding_box()
    read = "(c, [x, y]) => [...c.getContext('2d').getImageData(x, y, 1, 1).data].slice(0, 3)"
    return host["#picture"].evaluate(read, [pixel[0] - frame["x"], pixel[1] - frame["y"]])


def test_the_script_is_typed_linted_and_formatted(node):
    folder = node[0]
    shutil.copytree(support.ROOT / "templates/geocontract_templates/map", folder / "map")
    strict = "--checkJs", "--strict", "--noEmit", "--noUnusedLocals", "--target", "es2024"
    chat.run(folder, "node_modules/.bin/tsc", *strict, "--module", "preserve", "map/page.js")
    shutil.copy(chat.HERE / "biome.json", folder)
    chat.run(folder, "node_modules/.bin/biome", "ci", "--error-on-warnings", "map")


def test_pointing_shows_a_row_and_clicking_tells_the_model_its_ref(host, page, monkeypatch):
    monkeypatch.setattr(map_tools, "PART_LENGTH", 1000)
    host.show("plots")
    assert host.longest < 2000
    page.mouse.move(*at(host, 3.5, 6.5))
    expect(host["#tip"]).to_contain_text("Plot 64Price68.1")
    page.mouse.click(*at(host, 3.5, 6.5))
    assert wells_in(host, host.ref_told("selected this")) == [64]
    expect(host["tr[aria-current=true]"]).to_contain_text("Plot 64")
    expect(host["#range"]).to_have_text("Rows 51 to 100 of 100")
    page.keyboard.press("Escape")
    page.wait_for_function("told.at(-1)?.startsWith('Nothing is selected')")


def test_dots_and_lines_are_picked_before_the_areas_under_them(host, page):
    host.show("wells", "lanes", "plots")
    for place, ref in ((0.5, 0.5), "wells:1"), ((5, 8), "lanes:2"), ((4.15, 4.15), "plots:45"):
        page.mouse.click(*at(host, *place))
        assert host.ref_told("selected this") == ref
    host["#legend input"].first.uncheck()
    page.mouse.click(*at(host, 0.5, 0.5))
    assert host.ref_told("selected this") == "plots:1"


def test_a_drag_pans_and_the_scale_bar_is_true_at_each_zoom(host, page):
    host.show("plots")
    metres_per_pixel = GEOD.inv(0, 0, 0, 0.001)[2] / (at(host, 0, 0)[1] - at(host, 0, 1)[1])

    def scale():
        return (
            float(host["#scale"].inner_text().split()[0]) / host["#scale i"].bounding_box()["width"]
        )

    assert scale() == pytest.approx(metres_per_pixel, rel=0.01)
    drag(page, at(host, 1.5, 1.5), at(host, 4.5, 3.5))
    assert page.evaluate("told") == []
    page.mouse.click(*at(host, 4.5, 3.5))
    assert host.ref_told("selected this") == "plots:12"
    page.mouse.wheel(0, -300)
    expect(host["#scale"]).not_to_have_text("200 m")
    assert scale() == pytest.approx(metres_per_pixel / 2, rel=0.01)
    page.mouse.move(*at(host, 5.2, 3.5))
    expect(host["#tip"]).to_contain_text("Plot 12")
    host["#fit"].click()
    assert scale() == pytest.approx(metres_per_pixel, rel=0.01)


def test_a_drawn_point_box_and_polygon_each_answer_in_a_tool(host, page):
    host.show("plots")
    host["[value=point]"].click()
    page.mouse.click(*at(host, 2.5, 7.5))
    ends = {"from_ref": host.ref_told("drew a point"), "to_ref": "wells:73", "rule": "edge"}
    assert host.ask("spatial_measure", **ends)["distance_m"] < 5
    host["[value=box]"].click()
    drag(page, at(host, 1, 1), at(host, 3, 3))
    assert wells_in(host, host.ref_told("drew a box")) == [12, 13, 22, 23]
    host["[value=polygon]"].click()
    page.mouse.click(*at(host, 5, 5))
    page.mouse.click(*at(host, 7.5, 5))
    page.mouse.dblclick(*at(host, 5, 7.5))
    assert wells_in(host, host.ref_told("drew a polygon")) == [56, 57, 66]
    host["[value=polygon]"].click()
    for corner in (1, 1), (4, 4), (4, 1), (1, 4), (1, 1):
        page.mouse.click(*at(host, *corner))
    expect(host["#status"]).to_contain_text("was not kept. It crosses itself")


def test_it_works_by_keyboard(host, page):
    host.show("plots")
    page.keyboard.press("Tab")
    expect(host["#map"]).to_be_focused()
    for key in "ArrowUp", "ArrowRight", "Enter":
        page.keyboard.press(key)
    assert host.ref_told("selected this") == "plots:56"
    for key in "Home", "Tab", "Tab", "Enter", "Enter", *["ArrowLeft"] * 2, "ArrowDown", "Enter":
        page.keyboard.press(key)
    assert wells_in(host, host.ref_told("drew a box")) == [44, 45]
    host["tbody button"].nth(2).press("Enter")
    assert host.ref_told("selected this") == host["#status"].inner_text().split("(")[1][:-2]


def test_the_table_sorts_numbers_as_numbers_with_missing_ones_last(host):
    host.show("plots")
    prices = host["tbody td:nth-child(2)"]
    for expected in ["0.1", "1.1", "2.1"], ["99.1", "98.1", "97.1"]:
        host["th button"].nth(1).click()
        assert prices.all_inner_texts()[:3] == expected
    host["#next"].click()
    assert prices.last.inner_text() == "\N{EN DASH}"


def test_markup_stays_text(host, page, served):
    host.show("plots:1", title=MARKUP)
    page.mouse.click(*host.pixel(0.5, 0.5))
    for part in "h1", "#tip", "#status", "tbody":
        expect(host[part]).to_contain_text(MARKUP)
    assert host["img"].count() == 0
    page.set_content(served[1].map(["plots:1"], title=MARKUP))
    assert page.locator("h1").inner_text() == page.title() == MARKUP
    assert page.locator("tbody button").inner_text() == MARKUP


def test_the_page_alone_needs_no_host_even_in_a_notebook(page, served):
    page.set_content(served[1].map(["plots", "lanes"])._repr_html_())
    app = page.frame_locator("iframe")
    app.locator("tbody tr").nth(4).click()
    expect(app.locator("#status")).to_have_text("Selected: Plot 5 (plots:5).")
    expect(app.locator("#tools")).to_be_hidden()
    on_screen = app.locator("#picture").bounding_box()["width"]
    page.emulate_media(media="print")
    assert app.locator("#picture").bounding_box()["width"] == on_screen


def test_shades_are_those_of_the_legend_in_the_theme_of_the_host(host, page):
    host.show(
        host.ask("spatial_rank", layer="plots", figures=[{"stat": "own", "field": "price"}])[
            "result_ref"
        ]
    )
    seen = []
    for theme in "light", "dark":
        page.evaluate("theme => bridge.setHostContext({theme})", theme)
        expect(host["html"]).to_have_css("color-scheme", theme)
        highest = host["li .swatch"].first.evaluate("it => getComputedStyle(it).color")
        seen.append(colour_at(host, at(host, 6.1, 2.9)))
        assert seen[-1] == list(map(int, re.findall(r"\d+", highest)))
    assert sum(seen[0]) < 300 < sum(seen[1])


def test_it_fits_a_phone_and_takes_taps_and_pinches(browser, client, node):
    with chat.tab(browser, 320, has_touch=True) as page:
        host = chat.Chat(page, client, node[1])
        host.show("plots", "wells", title="Long" * 40)
        assert host["html"].evaluate("it => it.scrollWidth") == 320
        x, y = at(host, 2.5, 2.5)
        page.touchscreen.tap(x, y)
        assert host.ref_told("selected this") == "wells:23"
        before, touches = host["#scale"].inner_text(), page.context.new_cdp_session(page)
        for kind, reach in ("touchStart", 10), ("touchMove", 30), ("touchMove", 60):
            fingers = [{"x": x + side * reach, "y": y, "id": side + 1} for side in (-1, 1)]
            touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        expect(host["#scale"]).not_to_have_text(before)


@pytest.mark.parametrize(
    ("ref", "words"),
    [
        ("result:0123", "it may have expired"),
        ("vaults", "not permitted"),
        (None, "Nothing matches"),
    ],
)
def test_each_state_is_said_in_words(host, ref, words):
    expect(host["#message"]).to_have_text("Loading the map…")
    none = [{"field": "price", "op": "lt", "value": 0}]
    host.show(ref or host.ask("find_features", layer="plots", where=none)["result_ref"])
    expect(host["#message"]).to_contain_text(words)
    expect(host["#map"]).to_be_hidden()


def test_a_host_that_cannot_tell_the_model_is_named_as_the_cause(page, client, node):
    host = chat.Chat(page, client, node[1], takes_context=False)
    host.show("plots")
    page.mouse.click(*at(host, 1.5, 0.5))
    expect(host["#status"]).to_contain_text("(plots:2). This chat cannot pass that on")


def test_the_picture_in_the_docs_can_be_made_again(browser, node, toolsets, town, tmp_path):
    """With GEOCONTRACT_PICTURE=docs/map.png, this replaces it."""
    demo, path = toolsets("demo"), Path(os.environ.get("GEOCONTRACT_PICTURE", tmp_path / "map.png"))
    with (
        demo.connect(town) as runner,
        chat.client_of(server(demo, runner)) as client,
        chat.tab(browser, 720) as page,
    ):
        host = chat.Chat(page, client, node[1])
        people = {"layer": "census", "metrics": [{"stat": "sum", "field": "people"}]}
        total = host.ask("spatial_summarise", **people, per_ref="region:town_hall", radius_m=500)
        host.show(total["result_ref"], title="How many people live within 500 m of the town hall?")
        expect(host["#legend"]).to_contain_text(f"{total['overall']['sum_people']:,.0f}")
        page.screenshot(
            path=path,
            clip={"x": 0, "y": 0, "width": 720, "height": host["#rows"].bounding_box()["y"]},
        )
    assert path.stat().st_size < 150_000
