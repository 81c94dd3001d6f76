import os
import re
import socket
import subprocess
import sys

import pytest


@pytest.fixture(autouse=True)
def sealed(monkeypatch):
    """No setting of the developer's reaches a test, and no client reaches another machine."""
    prefixes = ("GEOCONTRACT_DATA", "GEOCONTRACT_TOKEN", "OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI")
    for name in list(os.environ):
        if name.startswith((*prefixes, "AWS", "MISTRAL", "OLLAMA")) or name.lower().endswith(
            "_proxy"
        ):
            monkeypatch.delenv(name)
    look_up = socket.getaddrinfo

    def loopback_only(host, *rest, **options):
        assert host in ("127.0.0.1", b"127.0.0.1")
        return look_up(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@pytest.fixture(scope="session")
def demo(toolsets):
    return toolsets("demo")


@pytest.fixture(scope="session")
def runner(demo, town):
    with demo.connect(town) as connected:
        yield connected


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """An empty working folder, whose modules can be imported and are then forgotten."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name in list(sys.modules):
        if name.partition(".")[0] in ("generated", "hooks", "app"):
            del sys.modules[name]


@pytest.fixture
def project(workplace, packages, town):
    """The folder in which the examples for the demo are run."""
    (workplace / "generated").symlink_to(packages("demo"))
    (workplace / "data").symlink_to(town)
    return workplace


class Served:
    """`geocontract serve --http` in a process of its own."""

    def __init__(self, arguments, env):
        command = [sys.executable, "-m", "geocontract", "serve", "--http", "0"]
        self.process = subprocess.Popen(
            [*command, *map(str, arguments)],
            env=os.environ | env,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._url = None

    @property
    def url(self):
        if self._url is None:
            said = self.process.stderr.readline()
            assert said.startswith("Serving"), said + self.process.stderr.read()
            self._url = re.search(r"http://\S+", said)[0]
        return self._url

    def stop(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture(scope="module")
def serve():
    started = []

    def start(*arguments, **env):
        started.append(Served(arguments, env))
        return started[-1]

    yield start
    for each in started:
        if each.process.returncode is None:
            each.stop()
