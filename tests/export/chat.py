"""The map in real Chromium, under the official AppBridge, with the official client behind it."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client
from playwright.sync_api import expect, sync_playwright

import servers

HERE = Path(__file__).parent
QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=60_000)


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder):
    """The host's script, bundled."""
    if not shutil.which("npm"):
        servers.lacking("Node (Debian's nodejs and npm), which the tests of the map need,")
    for name in ("package.json", "host.js"):
        shutil.copy(HERE / name, folder)
    run(folder, "npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund")
    return run(folder, "node_modules/.bin/esbuild", "host.js", "--bundle", "--log-level=error")


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        servers.lacking("Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@contextmanager
def tab(browser, width=900, **options):
    """It has no network, and fails the test on any request or error."""
    size = {"width": width, "height": 1100}
    with browser.new_context(viewport=size, offline=True, **options) as context:
        page, faults = context.new_page(), []
        page.on("request", lambda request: faults.append(request.url))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        try:
            yield page
        finally:
            assert faults == []


@contextmanager
def client_of(server):
    """A function that runs a method of the client. Playwright holds this thread's event loop."""
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as it:
        yield lambda method, *arguments: portal.call(getattr(it, method), *arguments)


class Chat:
    def __init__(self, page, client, script, theme="light", takes_context=True):
        self.page, self.client, self.longest = page, client, 0
        (tool,) = (each for each in client("list_tools").tools if each.name == "show_map")
        (resource,) = client("read_resource", tool.meta["ui"]["resourceUri"]).contents
        assert resource.mime_type == "text/html;profile=mcp-app"
        page.set_content('<body style="margin: 0">')
        page.expose_function("callTool", self._call)
        page.add_script_tag(content=script)
        page.evaluate(
            "given => openApp(...given)", [resource.text, {"theme": theme}, takes_context]
        )
        self.app = page.frames[1]

    def _call(self, name, arguments):
        """As a host that passes on only the text."""
        result = self.client("call_tool", name, arguments)
        self.longest = max(self.longest, len(result.model_dump_json()))
        return json.loads(
            result.model_dump_json(by_alias=True, exclude_none=True, exclude={"structured_content"})
        )

    def ask(self, tool, **arguments):
        answer = self.client("call_tool", tool, arguments).structured_content
        assert answer["status"] == "ok", answer
        return answer

    def show(self, *refs, **more):
        arguments = {"refs": refs, **more}
        self.page.evaluate("sent => bridge.sendToolInput({arguments: sent})", arguments)
        self.page.evaluate("it => bridge.sendToolResult(it)", self._call("show_map", arguments))
        expect(self["#message"]).not_to_contain_text("Loading")
        self.settle()

    def settle(self):
        """Until the frame has the page's height and the picture is painted."""
        self.app.wait_for_function(
            """() => !map.clientWidth || !picture.style.transform
            && Math.abs(innerHeight - document.documentElement.offsetHeight) < 2
            && Math.abs(picture.width / devicePixelRatio - map.clientWidth) < 1"""
        )

    def __getitem__(self, selector):
        return self.app.locator(selector)

    def pixel(self, across, down):
        """Of the tab, at these shares of the map's width and height."""
        box = self["#map"].bounding_box()
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def ref_told(self, words):
        """The ref in the next thing that the model is told with these words."""
        said = self.page.wait_for_function("w => told.findLast(t => t.includes(w))", arg=words)
        self.page.evaluate("told.length = 0")
        return re.search(r"\w+:\w+", said.json_value())[0]
