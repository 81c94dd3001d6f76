"""What each caller of one MCP server sees: tools, instructions, and geometry as a resource."""

import asyncio
import json

import httpx2
import pytest
from mcp import MCPError

from backends.oracle import GEOD
from runtime import wire
from runtime.test_mcp import LIST, MODES, over_http

HOOKS = """
from geocontract import Scope

SCOPES = {
    "crew": Scope(owner="crew"),
    "visitor": Scope(
        owner="visitor",
        tools=["spatial_query"],
        layers=["hydrants"],
        hide={"hydrants": ["flow_lps"]},
    ),
}

def verify_token(token):
    return token

async def scope(user):
    return SCOPES[user]

def authorize(request):
    return "parcels" not in request.layers
"""
PREFIX = "geocontract://kelpie_bay/geojson/"


@pytest.fixture(scope="module")
def url(serve, packages, town, tmp_path_factory):
    (hooks := tmp_path_factory.mktemp("scoped") / "hooks.py").write_text(HOOKS)
    return serve("--tools", packages("demo"), "--data", town, "--hooks", hooks).url


def within(connection, work):
    """What `work` gives for a client, or the error of the protocol that it meets."""

    async def conversation():
        async with connection as client:
            try:
                return await work(client)
            except MCPError as error:
                return error

    return asyncio.run(conversation())


def as_user(url, user, work, **options):
    return within(over_http(url, {"authorization": f"Bearer {user}"}, **options), work)


def read(uri):
    async def work(client):
        (content,) = (await client.read_resource(uri)).contents
        assert content.mime_type == "application/geo+json"
        return json.loads(content.text)

    return work


def near(client):
    return client.call_tool("spatial_query", wire.NEAR | {"limit": 1})


@pytest.mark.parametrize("mode", MODES)
def test_the_list_and_the_instructions_follow_the_scope(mode, url, demo):
    async def shown(client):
        listed = await client.list_tools()
        assert listed.cache_scope == "private"
        tools = [tool.model_dump(by_alias=True, exclude_unset=True) for tool in listed.tools]
        return tools, client.instructions

    async def instructions(client):
        return client.instructions

    tools, said = as_user(url, "crew", shown, mode=mode)
    assert (tools[:-3], said[:200]) == (demo.definitions("mcp"), demo.prompt[:200])
    tools, said = as_user(url, "visitor", shown, mode=mode)
    assert [tool["name"] for tool in tools] == ["spatial_query"]
    for seen in (json.dumps(tools), said):
        found = [word for word in ("inspected", "flow_lps", "parcels") if word in seen]
        assert found == ["inspected"]
    assert as_user(url, "stranger", shown, mode=mode).data["code"] == "denied"
    assert as_user(url, "stranger", instructions, mode=mode) is None


@pytest.mark.parametrize("mode", MODES)
def test_an_answer_links_to_its_geometry_for_its_owner_alone(mode, url):
    result = as_user(url, "visitor", near, mode=mode)
    _, link = result.content
    assert (link.type, link.uri) == ("resource_link", result.meta["geocontract/geojson"])
    features = as_user(url, "visitor", read(link.uri), mode=mode)["features"]
    assert len(features) == wire.MATCHED
    for feature in features:
        assert GEOD.inv(-3.19, 55.95, *feature["geometry"]["coordinates"])[2] <= 200
        assert feature["properties"].keys() & {"status", "flow_lps"} == {"status"}
    assert "unknown_ref" in str(as_user(url, "crew", read(link.uri), mode=mode))


def test_any_ref_can_be_read_with_options(url):
    (template,) = as_user(url, "crew", lambda c: c.list_resource_templates()).resource_templates
    assert template.uri_template == PREFIX + "{ref}{?limit,simplify_m}"
    found = as_user(url, "crew", read(PREFIX + "roads?limit=2&simplify_m=0.5"))
    assert (len(found["features"]), found["truncated"]) == (2, True)


@pytest.mark.parametrize(
    ("user", "uri", "message"),
    [
        ("visitor", PREFIX + "roads", "unknown_ref"),
        ("crew", PREFIX + "parcels", "not permitted"),
        ("stranger", PREFIX + "hydrants", "not permitted"),
        ("crew", PREFIX + "roads?limit=0", "limit: out_of_range"),
        ("crew", PREFIX + "roads?limt=1", "limt: unknown_field"),
        ("crew", PREFIX + "roads?limit=few", "as numbers"),
        ("crew", PREFIX + "roads?simplify_m=NaN", "simplify_m"),
        ("crew", "geocontract://other/geojson/roads", "A resource is"),
    ],
)
def test_a_bad_or_forbidden_resource_is_an_error(user, uri, message, url):
    error = as_user(url, user, read(uri))
    assert isinstance(error, MCPError)
    assert message in str(error)


def test_an_old_protocol_gets_no_block_that_it_lacks(url):
    headers = {"authorization": "Bearer crew", "mcp-protocol-version": "2025-03-26"}
    headers["accept"] = "application/json, text/event-stream"
    call = {"method": "tools/call", "params": {"name": "spatial_query", "arguments": wire.NEAR}}
    result = httpx2.post(url, json=LIST | call, headers=headers, timeout=60).json()["result"]
    assert [block["type"] for block in result["content"]] == ["text"]
