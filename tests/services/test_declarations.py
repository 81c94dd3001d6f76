"""What `generate`, `lint` and `diff` say of services."""

import json

import pytest

import support
from geocontract.spec.resolve import resolve

SPEC = """
format: 2
name: trips
version: "1.0.0"
providers: [mcp]
services:
  router: {url: "https://router.example/v1", headers: {Authorization: {env: ROUTER_AUTH}}}
tools:
  route:
    description: Finds a route.
    parameters:
      start: {type: region, description: Where it begins.}
      mode: {type: string, values: [foot, bike], description: How to travel.}
      steps: {type: boolean, omitted: none, description: Whether to list turns.}
    http:
      service: router
      path: /{mode}/{start.longitude},{start.latitude}
      query: {steps: "{steps}"}
      pick: routes[0].geometry
    returns: {type: place}
"""


def errors(spec):
    return [str(each) for each in resolve(spec.encode(), "spec.yaml").findings.diagnostics]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("start.latitude", "start.lattitude", "did you mean `start.latitude`"),
        ("{start.latitude}", "{start}", "no placeholder `start`"),
        ("/{mode}/", "/{mode}/{steps}/", "may have no value"),
        ('"{steps}"', '"{steps},{mode}"', "may have no value"),
        ("/{mode}/", "/foot/", "never uses `{mode}`"),
        ("path: /", "path: ./", "a path starts with"),
        ("/{mode}/", "/?{mode}/", "under `query`"),
        ("service: router", "service: ruoter", "did you mean `router`"),
        ("service: router", "service: router\n      method: DELETE", "its `effect`"),
        ("query:", "body:", "GET has no body"),
        ("routes[0]", "routes[0", "not JMESPath"),
        ("routes[0].geometry", "frist(routes)", "not JMESPath"),
        ("{env: ROUTER_AUTH}", "Bearer abc", "never written in a spec"),
        ("{env: ROUTER_AUTH}", "{var: ROUTER_AUTH}", "`{env: NAME}`"),
        ("https://", "https://me:pw@", "never written in a spec"),
        ("router.example", "{mode}.example", "give an address"),
        ("type: region", "type: place", "only `returns` holds a place"),
        ("    returns: {type: place}\n", "", "add `returns`"),
    ],
)
def test_a_wrong_declaration_is_named(old, new, words):
    assert any(words in error for error in errors(SPEC.replace(old, new)))


def test_a_spec_s_own_type_called_place_still_holds():
    own = SPEC.replace("type: region", "type: geometry") + "types: {place: {type: boolean}}"
    assert resolve(own.encode(), "spec.yaml").surface.tools["route"].returns.type == "boolean"
    assert errors(own) == []


def test_a_place_is_typed():
    files = support.files_of(SPEC)
    (tool,) = json.loads(files["providers/mcp.json"])
    required = tool["outputSchema"]["properties"]["result"]["required"]
    assert required == ["ref", "geometry", "longitude", "latitude"]
    assert "class Place(TypedDict)" in files["answers.py"]


def test_lint_and_diff_know_services(tmp_path):
    old, new = tmp_path / "old.yaml", tmp_path / "new.yaml"
    old.write_text(SPEC)
    spare = SPEC.replace("services:", "services:\n  spare: {url: {env: SPARE}}")
    new.write_text(spare.replace("routes[0]", "routes[1]"))
    assert "unused-service" not in support.cli("lint", old).stdout
    assert "no tool calls `spare`" in support.cli("lint", new).stdout
    (change,) = json.loads(support.cli("diff", old, new, "--format", "json").stdout)
    assert (change["rule"], change["path"]) == ("request-changed", "tools.route.http.pick")
