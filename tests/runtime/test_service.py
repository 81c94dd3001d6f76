"""`serve --http` as a service: probes, start-up, and a token for each caller."""

import asyncio
import json
import shutil
import time

import httpx2
import pytest
from mcp.server.auth.provider import AccessToken

import support
from geocontract import GeocontractError, mcp
from runtime import page, shop
from runtime.test_mcp import MODES, over_http, post, talk


def get(url, route, **headers):
    response = httpx2.get(url.replace("/mcp", route), headers=headers, timeout=60)
    return response.status_code, response.text


@pytest.mark.slow
def test_the_probes_need_no_token_and_follow_the_data(serve, packages, town, tmp_path):
    data = shutil.copytree(town, tmp_path / "data")
    url = serve("--tools", packages("demo"), "--data", data, GEOCONTRACT_TOKEN="a-token").url
    assert get(url, "/healthz") == get(url, "/readyz", host="10.1.2.3:8000") == (200, "ok")
    assert (post(url).status_code, get(url, "/readyz/more")[0]) == (401, 404)
    data.rename(tmp_path / "gone")
    assert (get(url, "/healthz"), get(url, "/readyz")) == ((200, "ok"), (503, "unavailable"))
    (tmp_path / "gone").rename(data)
    assert get(url, "/readyz") == (200, "ok")


def test_a_server_does_not_start_without_its_data(project, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    down = f"postgresql://reader:hunter2@/town?host={empty}"
    for data, cause in [(empty, "holds the file of no layer"), (down, "cannot be reached")]:
        result = support.cli("serve", "--http", 0, "--data", data)
        assert (result.exit_code, cause in result.stderr) == (2, True)
        assert "hunter2" not in result.stderr


def test_a_database_is_ready_if_it_takes_the_login(demo, postgres):
    url = postgres.database()
    with demo.connect(url) as runner:
        runner.ping()
    with (
        demo.connect(url.rpartition("/")[0] + "/nowhere") as runner,
        pytest.raises(GeocontractError, match='"nowhere" does not exist'),
    ):
        runner.ping()


@pytest.fixture(scope="module")
def shop_options(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (spec, hooks, _), (verify,) = page.blocks("Handlers"), page.blocks("A token for each caller")
    (folder / "hooks.py").write_text(hooks + verify)
    return "--tools", support.generate(spec, folder / "generated"), "--hooks", folder / "hooks.py"


@pytest.fixture(scope="module")
def shop_url(serve, shop_options):
    return serve(*shop_options).url


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("token", "code"), [("t-8f3a", None), ("t-52c1", "denied")])
def test_what_verify_token_returns_is_the_context(token, code, mode, shop_url):
    client = over_http(shop_url, {"authorization": f"Bearer {token}"}, mode=mode)
    (answer,) = talk(client, ("get_order", {"order_id": "o-1"}))
    assert (answer.get("code"), "result" in answer) == (code, code is None)


def test_any_other_token_is_refused(shop_url):
    assert post(shop_url).status_code == 401
    assert post(shop_url, authorization="Bearer t-0000").status_code == 401
    assert post(shop_url, authorization="Bearer t-8f3a", host="shop.example").status_code == 200
    assert get(shop_url, "/readyz") == (200, "ok")


def test_two_kinds_of_token_are_refused(shop_options, workplace, monkeypatch):
    monkeypatch.setenv("GEOCONTRACT_TOKEN", "a-token")
    result = support.cli("serve", "--http", 0, *shop_options)
    assert (result.exit_code, "keep one" in result.stderr) == (2, True)


ACCESS_HOOKS = """
import json, os
from mcp.server.auth.provider import AccessToken
from geocontract.mcp import verified
from runtime.shop import handlers

async def verify_token(token):
    return AccessToken(token=token, client_id="c-1", scopes=[], expires_at=int(token))

def context(request):
    return verified(request).client_id

def on_call(entry):
    with open(os.environ["SEEN"], "w") as file:
        json.dump(entry, file)
"""


@pytest.mark.slow
def test_an_access_token_expires_and_reaches_the_context_hook(
    serve, packages, tmp_path, monkeypatch
):
    (hooks := tmp_path / "hooks.py").write_text(ACCESS_HOOKS)
    monkeypatch.chdir(support.TESTS)
    url = serve(
        "--tools", packages("backoffice"), "--hooks", hooks, SEEN=str(tmp_path / "seen")
    ).url
    client = over_http(url, {"authorization": f"Bearer {int(time.time()) + 600}"})
    (answer,) = talk(client, ("cancel_order", {"order_id": shop.ANNS}))
    assert answer["result"]["by"] == "c-1"
    assert json.loads((tmp_path / "seen").read_text())["tool"] == "cancel_order"
    for expired_or_raising in ("1", "not-a-number"):
        assert post(url, authorization=f"Bearer {expired_or_raising}").status_code == 401


def test_a_hook_that_raises_does_not_log_the_token(caplog):
    assert asyncio.run(mcp.Verifier({}.__getitem__).verify_token("t-secret")) is None
    assert "KeyError" in caplog.text
    assert "t-secret" not in caplog.text
    assert isinstance(asyncio.run(mcp.Verifier(str).verify_token("t")), AccessToken)
