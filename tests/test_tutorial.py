"""The tutorial works as written."""

import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import support
from runtime import wire

pytestmark = pytest.mark.slow

PAGE = (support.ROOT / "docs/tutorial.md").read_text(encoding="utf-8")


def test_each_step_gives_what_the_page_shows(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(*command, **more):
        environment = os.environ | {"PATH": path} | more
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )

    statuses, calls, done = [], [], None
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE):
        if language == "sh":
            done = run("bash", "-c", code)
            statuses.append(done.returncode)
            calls += re.findall(r"call (\w+) .*?'(\{.*\})'", code, re.DOTALL)
        elif language == "yaml":
            assert code in (tmp_path / "spec/tools.yaml").read_text(encoding="utf-8")
        elif language == "json":
            assert json.loads(f"{{{code}}}").items() <= json.loads(done.stdout).items()
        else:
            (tmp_path / "agent.py").write_text(code, encoding="utf-8")
    assert statuses == [0, 0, 0, 0, 1, 0]
    assert "breaking" in done.stdout
    assert "East" in (tmp_path / "reach.html").read_text(encoding="utf-8")

    tool, arguments = calls[0]
    with wire.Model() as model:
        model.replies.append(wire.response("openai-chat", [("call", tool, json.loads(arguments))]))
        model.replies.append(wire.response("openai-chat", [], "East."))
        agent = run("python", "agent.py", "m", OPENAI_BASE_URL=model.url, OPENAI_API_KEY="dummy")
    assert agent.stdout == "East.\n", agent.stderr
    # Half of a circle in each of two tracts, which are 755.2 m by 1,111.8 m.
    expected = (3000 + 4000) * (math.pi * 300**2 / 2) / (755.2 * 1111.8)
    first = json.loads(model.requests[1]["messages"][-1]["content"])["rows"][0]
    assert first["value"] == pytest.approx(expected, rel=0.001)
