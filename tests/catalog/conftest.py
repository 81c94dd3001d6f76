import json
import re
import warnings

import numpy as np
import pyogrio.raw
import pytest
import shapely

import support
from geocontract.spec import resolve


@pytest.fixture(autouse=True)
def no_data_in_the_environment(monkeypatch):
    monkeypatch.delenv("GEOCONTRACT_DATA", raising=False)


class Project:
    """A data folder, a spec beside it, and the three commands."""

    def __init__(self, root):
        self.data, self.spec = root / "data", root / "spec/tools.yaml"
        self.data.mkdir()

    def store(self, file, shapes, columns=None, epsg=4326, layer=None):
        path = self.data / file
        path.parent.mkdir(exist_ok=True)
        arrays = [np.array(values) for values in (columns or {}).values()]
        with warnings.catch_warnings(action="ignore"):
            pyogrio.raw.write(
                path,
                geometry=shapely.to_wkb(shapely.from_wkt(shapes)),
                field_data=[a.astype(object) if a.dtype.kind == "U" else a for a in arrays],
                fields=list(columns or {}),
                layer=layer,
                geometry_type="Unknown",
                crs=epsg and f"EPSG:{epsg}",
            )

    def points(self, file, columns, **options):
        rows = len(next(iter(columns.values())))
        self.store(
            file, [f"POINT (10 {50 + row / 100})" for row in range(rows)], columns, **options
        )

    def geojson(self, file, *features):
        listed = [{"type": "Feature", "geometry": g, "properties": p} for g, p in features]
        (self.data / file).write_text(json.dumps({"type": "FeatureCollection", "features": listed}))

    def write(self, layers):
        self.spec.parent.mkdir(exist_ok=True)
        self.spec.write_bytes(f"{support.HEAD}layers:\n{layers}".encode())

    def init(self):
        """The layers of the draft, which must generate."""
        self.said = support.cli("init", self.data, "--spec", self.spec)
        assert self.said.exit_code == 0, self.said.output
        support.files_of(self.spec.read_bytes())
        return resolve.load(self.spec).layers

    def verify(self):
        """The line and the rule of each finding."""
        self.said = support.cli("verify", self.spec, "--data", self.data)
        found = re.findall(r"^.*tools\.yaml:(\d+):\d+: ([\w-]+): ", self.said.stdout, re.MULTILINE)
        assert self.said.exit_code == (1 if found else 0), self.said.output
        return [(int(line), rule) for line, rule in found]

    def sync(self):
        self.said = support.cli("sync", self.spec, "--data", self.data)
        return self.said.exit_code


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
