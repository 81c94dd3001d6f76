"""Real Valhalla, OSRM and pygeoapi servers on loopback. `make services` installs them."""

import itertools
import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from servers import free_port, lacking, listens, wait_until
from support import ROOT

HOME = ROOT / ".venv/services"
# A grid of streets around the demo's town hall, about 100 m apart.
LONGITUDES = [round(-3.19 + 0.0016 * n, 6) for n in range(-12, 13)]
LATITUDES = [round(55.95 + 0.0009 * n, 6) for n in range(-12, 13)]


def _installed(path):
    return HOME / path if (HOME / path).exists() else lacking(f"{path} (`make services`)")


def _run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@contextmanager
def _serving(command, port, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet, **options) as process:
        try:
            wait_until(lambda: listens(port), 120)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def _streets(folder):
    crossings = list(itertools.product(LONGITUDES, LATITUDES))
    ids = {crossing: n for n, crossing in enumerate(crossings, 1)}
    ways = [[(x, y) for y in LATITUDES] for x in LONGITUDES]
    ways += [[(x, y) for x in LONGITUDES] for y in LATITUDES]
    lines = [f"n{n} v1 x{x} y{y}" for (x, y), n in ids.items()]
    for n, way in enumerate(ways, 1):
        lines.append(f"w{n} v1 Thighway=residential N{','.join(f'n{ids[at]}' for at in way)}")
    (folder / "streets.opl").write_text("\n".join(lines) + "\n")
    convert = (
        "import osmium\n"
        "with osmium.SimpleWriter('streets.osm.pbf') as out:\n"
        "    for each in osmium.FileProcessor('streets.opl'): out.add(each)"
    )
    _run(_installed("bin/python"), "-c", convert, cwd=folder)
    return folder / "streets.osm.pbf"


@contextmanager
def valhalla():
    home, port = _installed("routers/valhalla"), free_port()
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory() as name:
        settings = Path(name, "valhalla.json")
        defaults = _run(_installed("bin/python"), "-I", home / "valhalla_build_config.py")
        own = defaults.replace("/tmp/", f"{name}/").replace("/data/valhalla", name)
        config = json.loads(own)
        config["httpd"]["service"]["listen"] = f"tcp://127.0.0.1:{port}"
        config["mjolnir"]["concurrency"] = 1
        settings.write_text(json.dumps(config))
        _run(home / "bin/valhalla_build_tiles", "-c", settings, _streets(Path(name)))
        with _serving([home / "bin/valhalla_service", settings, "1"], port) as url:
            yield url


@contextmanager
def osrm(folder):
    home, port, graph = _installed("routers/osrm"), free_port(), folder / "streets.osrm"
    _run(home / "bin/osrm-extract", "-t1", "-p", home / "share/profiles/foot.lua", _streets(folder))
    _run(home / "bin/osrm-contract", "-t1", graph)
    command = [home / "bin/osrm-routed", "-t1", "-i", "127.0.0.1", "-p", str(port), graph]
    with _serving(command, port) as url:
        yield url


@contextmanager
def pygeoapi(folder, collections):
    """`collections` has a GeoJSON file and its id property for each name."""
    port, about = free_port(), {"title": "Town", "description": "A made-up town.", "keywords": []}
    url = f"http://127.0.0.1:{port}"
    server = {"bind": {"host": "127.0.0.1", "port": port}, "url": url, "encoding": "utf-8"}
    server |= {"mimetype": "application/json", "languages": ["en"]}
    server |= {"map": {"url": url, "attribution": "None"}}
    owner = {"name": "Nobody", "url": url}
    resources = {
        name: {
            **about,
            "type": "collection",
            "title": name,
            "extents": {"spatial": {"bbox": [-180, -90, 180, 90]}},
            "providers": [
                {"type": "feature", "name": "GeoJSON", "data": str(file), "id_field": key}
            ],
        }
        for name, (file, key) in collections.items()
    }
    config = {
        "server": server,
        "logging": {"level": "ERROR"},
        "metadata": {
            "identification": about
            | {"keywords_type": "theme", "terms_of_service": url, "url": url},
            "license": owner,
            "provider": owner,
            "contact": owner | {"email": "nobody@example.com"},
        },
        "resources": resources
        | {"hello": {"type": "process", "processor": {"name": "HelloWorld"}}},
    }
    settings, document = folder / "pygeoapi.yaml", folder / "openapi.yaml"
    settings.write_text(json.dumps(config))
    env = os.environ | {"PYGEOAPI_CONFIG": str(settings), "PYGEOAPI_OPENAPI": str(document)}
    _run(_installed("bin/pygeoapi"), "openapi", "generate", settings, "-of", document, env=env)
    command = [HOME / "bin/flask", "--app", "pygeoapi.flask_app:APP", "run", "-p", str(port)]
    with _serving(command, port, env=env):
        yield url
