"""What `call` says on standard error when it cannot do all that was asked."""

import json

import pytest

import support
from runtime import shop

ZONES = {"tool": "find_features", "arguments": {"layer": "zoning"}}
WRONG = {"tool": "find_features", "arguments": {"layer": "nowhere"}}
FILES = "--map", "out.html", "--geojson", "out.geojson"


def call(*lines, options=()):
    stdin = "".join(f"{json.dumps(line)}\n" for line in lines)
    return support.cli("call", "--data", "data", *options, stdin=stdin)


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ([WRONG], "the last call was rejected"),
        (["not a call"], "the last call was rejected"),
        ([], "there was no call"),
    ],
)
def test_a_file_that_is_not_written_is_named(project, lines, reason):
    assert call(*lines, options=FILES).stderr.splitlines() == [
        f"out.geojson is not written: {reason}.",
        f"out.html is not written: {reason}.",
    ]
    assert list(project.glob("out.*")) == []


def test_an_application_tool_has_nothing_to_draw(workplace, packages):
    order = json.dumps({"order_id": shop.ANNS})
    options = "--tools", packages("backoffice"), "--hooks", shop.__file__, *FILES
    ran = support.cli("call", "get_order", order, *options)
    assert ran.exit_code == 0
    assert "out.html is not written: get_order returns no features" in ran.stderr


def test_a_file_of_an_earlier_call_says_so(project):
    assert "out.html shows an earlier call" in call(ZONES, WRONG, options=FILES).stderr
    assert "zoning" in (project / "out.html").read_text(encoding="utf-8")
    assert call(WRONG, ZONES, options=FILES).stderr == ""


@pytest.mark.parametrize("option", ["--map", "--geojson"])
def test_a_missing_folder_is_refused_before_the_call(project, option):
    ran = call(ZONES, options=(option, "absent/out.html"))
    assert (ran.exit_code, ran.stdout) == (2, "")


@pytest.mark.parametrize("command", ["call", "explain"])
def test_a_result_of_another_command_needs_a_store(project, command):
    store = "--results", "results.db"

    def among(ref, *options):
        arguments = json.dumps({"layer": "zoning", "among_ref": ref})
        return support.cli(command, "find_features", arguments, "--data", "data", *options)

    ref = json.loads(call(ZONES, options=store).stdout)["result_ref"]
    assert "--results FILE" in among(ref).stderr
    assert among(ref, *store).exit_code == 0
    for ran in among("result:0", *store), among("nowhere:1"):
        assert (ran.exit_code, ran.stderr) == (1, "")


def test_what_is_missing_is_named_by_its_flag(project, packages):
    assert "--data" in support.cli("call").stderr
    assert "--hooks" in support.cli("call", "--tools", packages("backoffice")).stderr


@pytest.mark.parametrize("name", ["demo", "backoffice"])
def test_a_handler_that_the_package_lacks_points_to_generate(project, packages, name):
    (project / "hooks.py").write_text("handlers = {'report_leak': print}")
    ran = call(options=("--tools", packages(name), "--hooks", "hooks.py"))
    assert ran.exit_code == 2
    assert "run `geocontract generate`" in ran.stderr
