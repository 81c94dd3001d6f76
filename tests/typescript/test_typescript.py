"""`tools.ts` under the real compiler, zod and the Vercel AI SDK."""

import json
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import calls_around
import mutations
import servers
import support
from census_calls import CALLS

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
SPECS = ["demo", "backoffice", "awkward", "wide", "census"]
FLAGS = ["--strict", "--noUnusedLocals", "--noUncheckedIndexedAccess", "--skipLibCheck"]


def run(folder, *command, stdin=None):
    done = subprocess.run(
        command, cwd=folder, input=stdin, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder with each spec's package, compiled."""
    if not (shutil.which("node") and shutil.which("npm")):
        servers.lacking("Node (Debian's nodejs and npm), which the tests of tools.ts need,")
    root = tmp_path_factory.mktemp("typescript")
    shutil.copy(HERE / "package.json", root)
    run(root, "npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund")
    for name in SPECS:
        support.generate(support.spec_text(name) + "\noutputs: [typescript]\n", root / name)
        shutil.copy(HERE / "verdicts.ts", root / name)
    for program in ("loop.ts", "types.ts"):
        shutil.copy(HERE / program, root / "demo")
    page = (support.ROOT / "docs/outputs.md").read_text(encoding="utf-8")
    (root / "demo/example.ts").write_text(re.search(r"```ts\n(.*?)```", page, re.DOTALL)[1])
    sources = map(str, root.glob("*/*.ts"))
    run(root, "node_modules/.bin/tsc", *FLAGS, "--module", "nodenext", *sources)
    return root


def exact_in_javascript(value):
    numbers = (n for _, n in mutations.places(value) if isinstance(n, int | float))
    return all(abs(n) < 2**53 for n in numbers)


def through_zod(folder, calls):
    return json.loads(run(folder, "node", "verdicts.js", stdin=json.dumps(calls)))


@pytest.mark.parametrize("name", SPECS)
def test_zod_accepts_what_the_models_do_and_changes_nothing(project, name):
    folder = project / name
    models, offered = calls_around.models_of(folder), support.load(folder).definitions("mcp")
    for tool in (each["name"] for each in offered):
        calls = list(filter(exact_in_javascript, calls_around.calls(folder, tool, 1500)))
        valid = [not calls_around.refusals(models[tool], call) for call in calls]
        parsed = through_zod(folder, [[tool, call] for call in calls])
        for call, is_valid, result in zip(calls, valid, parsed, strict=True):
            assert result == (call if is_valid else None), (tool, call)
        assert set(valid) == {True, False}


@pytest.mark.parametrize("name", SPECS)
def test_zod_refuses_each_wrong_example(project, name):
    offered = {tool["name"] for tool in support.load(project / name).definitions("mcp")}
    lines = map(json.loads, (project / name / "examples/rejected.jsonl").read_text().splitlines())
    calls = [[line["tool"], line["arguments"]] for line in lines if line["tool"] in offered]
    assert calls and through_zod(project / name, calls) == [None] * len(calls)


def test_zod_gives_the_verdicts_on_figures(project):
    parsed = through_zod(project / "census", [call for call, _ in CALLS])
    assert [each is None for each in parsed] == [bool(faults) for _, faults in CALLS]


def test_a_loop_of_the_ai_sdk_with_two_rejections_and_a_correction(project, town):
    toolset = support.load(project / "demo")

    class Route(BaseHTTPRequestHandler):
        def do_POST(self):
            call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(runner.call(call["tool"], call["input"])).encode())

    point = {"type": "Point", "coordinates": [-3.19, 55.95], "epsg": 4326}
    right = {"layer": "hydrants", "region": point, "predicate": "nearest", "limit": 2}
    swapped = right | {"region": point | {"coordinates": [55.95, -3.19]}}
    script = json.dumps([["spatial_query", c] for c in (right | {"limit": 0}, swapped, right)])
    with toolset.connect(data=town) as runner, HTTPServer(("127.0.0.1", 0), Route) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            result = json.loads(run(project / "demo", "node", "loop.js", url, script))
        finally:
            server.shutdown()

    replies = [m["content"][0]["output"] for m in result["sent"]["prompt"] if m["role"] == "tool"]
    (error,) = replies[0]["value"]["errors"]
    assert (error["field"], error["code"]) == ("limit", "out_of_range")
    assert replies[1]["value"]["errors"][0]["code"] == "swapped_axes"
    assert (replies[2]["value"]["returned"], result["text"]) == (2, "Done.")
    for told, own in zip(result["sent"]["tools"], toolset.definitions("mcp"), strict=True):
        assert (told["name"], told["description"]) == (own["name"], own["description"])
        assert told["strict"] is False
        members = told["inputSchema"].get("properties", {})
        for name, member in own["inputSchema"]["properties"].items():
            for key in member.keys() & {"description", "default", "minimum", "maximum", "enum"}:
                assert members[name][key] == member[key]
