import functools
import json
import os
import re
import shutil
import tempfile
import textwrap
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import shapely
import xlsxwriter

import support
from geocontract.spec import syntax

_SCHEMA = functools.cache(syntax.json_schema)


@pytest.fixture(autouse=True)
def no_data_in_the_environment(monkeypatch):
    monkeypatch.delenv("GEOCONTRACT_DATA", raising=False)


@pytest.fixture(autouse=True)
def one_schema_for_all_drafts(monkeypatch):
    """Making it takes longer than drafting a small spec."""
    monkeypatch.setattr(syntax, "json_schema", _SCHEMA)


@functools.cache
def _toolset(spec):
    out = Path(tempfile.mkdtemp(dir=os.environ[support.RUN_FOLDER]))
    return support.load(support.generate(spec, out))


class Project:
    """A data folder, a spec beside it, and the three commands."""

    options = ()
    """More for `init`."""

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

    def text(self, file, content, encoding="utf-8"):
        (self.data / file).write_bytes(textwrap.dedent(content).lstrip("\n").encode(encoding))

    def workbook(self, file, **sheets):
        with xlsxwriter.Workbook(self.data / file, {"default_date_format": "d/m/yy h:mm"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)

    def zip(self, file, folder=""):
        """Moves all that is in the data folder into an archive."""
        inside = sorted(self.data.iterdir())
        with zipfile.ZipFile(self.data / file, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in (each for top in inside for each in (top, *top.rglob("*"))):
                archive.write(path, folder + path.relative_to(self.data).as_posix())
        for path in inside:
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def declare(self, top=None, /, **layers):
        """Writes a spec of these layers, which are points in lon/lat unless they say otherwise."""
        own = {"geometry": "point", "epsg": 4326, "extent": [-180, -90, 180, 90]}
        for name, keys in layers.items():
            whole = {"description": "A."} | ({} if "located_by" in keys else own) | keys
            layers[name] = {key: value for key, value in whole.items() if value is not None}
        spec = {"format": 2, "name": "test", "version": "1.0.0", "providers": ["mcp"]}
        self.spec.parent.mkdir(exist_ok=True)
        self.spec.write_text(json.dumps(spec | (top or {}) | {"layers": layers}))

    def draft(self):
        """The layers of the draft, which is then set to generate for one provider only."""
        self.spec.unlink(missing_ok=True)
        self.said = support.cli("init", self.data, "--spec", self.spec, *self.options)
        assert self.said.exit_code == 0, self.said.output
        self.spec.write_bytes(self.spec.read_bytes() + b"providers: [mcp]\n")
        return support.surface_of(self.spec).layers

    def connect(self, **options):
        return _toolset(self.spec.read_bytes()).connect(self.data, **options)

    def call(self, tool="find_features", layer="a", **arguments):
        with self.connect() as runner:
            return runner.call(tool, {"layer": layer, **arguments})

    def values(self, field, layer="a", **arguments):
        answer = self.call(layer=layer, **arguments)
        assert answer["status"] == "ok", answer
        return [feature[field] for feature in answer["features"]]

    def write(self, layers):
        self.spec.parent.mkdir(exist_ok=True)
        self.spec.write_bytes(f"{support.HEAD}layers:\n{layers}".encode())

    def init(self):
        """The layers of the draft, which must generate."""
        self.said = support.cli("init", self.data, "--spec", self.spec)
        assert self.said.exit_code == 0, self.said.output
        support.files_of(self.spec.read_bytes() + b"providers: [mcp]\n")
        return support.surface_of(self.spec).layers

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
