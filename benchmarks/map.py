"""How long a shaded map of many polygons takes to make, and to draw and pan in Chromium."""

import argparse
import math
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
import shapely
from playwright.sync_api import Browser, sync_playwright

from benchmarks import layers, measure
from geocontract.cli.options import load_toolset

EPSG, EXTENT = 32631, [2.0, 49.0, 4.0, 52.0]
RANK = {"layer": "plots", "figures": [{"stat": "own", "field": "area_m2"}]}
# Reading a pixel makes the browser finish what it was asked to paint.
PAINTED = """() => picture.width === map.clientWidth && !picture.style.transform
    && picture.getContext("2d").getImageData(0, 0, 1, 1)"""


def plots(count: int) -> layers.Dataset:
    """They tile a square, with about twenty vertices each."""
    side = 60 * math.sqrt(count)
    town = shapely.box(500_000, 5_600_000, 500_000 + side, 5_600_000 + side)
    seeds = np.random.default_rng(0).random((count, 2)) * side + town.bounds[:2]
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(seeds), extend_to=town))
    return layers.numbered(EPSG, shapely.segmentize(shapely.intersection(cells, town), 14))


def main(count: int, browser: Browser, folder: Path, pictures: Path | None) -> None:
    plots(count).write(folder / "plots.gpkg")
    declared = {"plots": layers.declared("polygon", EPSG, EXTENT)}
    toolset = load_toolset(layers.generate(folder, format=2, layers=declared))
    tab = browser.new_page(viewport={"width": 900, "height": 800})
    with toolset.connect(folder, timeout=120) as runner:
        ref = measure.ok(runner.call("spatial_rank", RANK))["result_ref"]
        page = runner.map([ref])
        make_s, geojson_s = measure.race(
            3, lambda: runner.map([ref]), lambda: runner.geojson(ref, limit=count)
        )
    (path := folder / "map.html").write_text(page, encoding="utf-8")

    def draw() -> None:
        tab.goto(path.as_uri())
        tab.wait_for_function(PAINTED)

    def pan() -> None:
        tab.press("#map", "ArrowLeft")
        tab.evaluate("() => new Promise(requestAnimationFrame)")

    (draw_s,), (pan_s,) = measure.race(3, draw), measure.race(5, pan)
    measure.slower(f"{count:,} polygons: the map, against their GeoJSON", make_s, geojson_s, 2)
    print(f"  It is {len(page) / 1e6:.1f} MB, draws in {draw_s:.2f} s and pans in {pan_s:.2f} s.")
    print(f"  {re.sub(' ?Azimuthal.*', '', tab.inner_text('#notes')) or 'Nothing is left out.'}")
    if pictures:
        draw()
        tab.screenshot(path=pictures / f"map-{count}.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polygons", type=int, nargs="+", default=[5000, 100_000])
    parser.add_argument("--pictures", type=Path, help="A folder for a screenshot of each.")
    given = parser.parse_args()
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for polygons in given.polygons:
            with tempfile.TemporaryDirectory() as temporary:
                main(polygons, chromium, Path(temporary), given.pictures)
