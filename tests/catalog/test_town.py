import pyogrio
import pyogrio.raw

import support


def test_the_town_is_what_the_demo_spec_says(town, tmp_path):
    spec = tmp_path / "tools.yaml"
    spec.write_text(support.spec_text("demo"))
    assert support.cli("verify", spec, "--data", town).exit_code == 0
    said = support.cli("sync", spec, "--data", town).stdout
    assert said == f"Not in the spec: the columns [owner] of parcels\n{spec} is unchanged\n"


def test_building_again_gives_the_same_town(town, build_town, tmp_path):
    build_town(tmp_path)
    build_town(tmp_path)
    assert sorted(p.name for p in tmp_path.iterdir()) == sorted(p.name for p in town.iterdir())
    assert (tmp_path / "hydrants.geojson").read_bytes() == (town / "hydrants.geojson").read_bytes()
    first, again = (pyogrio.raw.read(f / "town.gpkg", layer="parcels")[2] for f in (town, tmp_path))
    assert list(first) == list(again)
    assert 900 < len(first) < 1100
