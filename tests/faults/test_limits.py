"""Each fixed limit, just under and far over, in a process with capped memory and time."""

import json
import subprocess
import sys

import psycopg
import pytest

import datasets
from datasets import Layer, ref
from faults.capped import MEMORY_BYTES, capped
from faults.scene import COUNT, NEAR, assert_failed, assert_right, logged, wells
from geocontract.contract import limits
from geocontract.spec import document
from support import HEAD

pytestmark = pytest.mark.slow

GOOD = json.dumps({"tool": "spatial_query", "arguments": NEAR})


def answers_of(ran):
    return [json.loads(line) for line in ran.stdout.splitlines()]


def call(tools, data, lines, *options):
    """The answers to `lines`, once a good call after them has been answered too."""
    sent = "\n".join([*lines, GOOD]).encode()
    *answers, last = answers_of(
        capped("call", "--tools", tools, "--data", data, *options, input=sent)
    )
    assert_right(last)
    assert len(answers) == len(lines)
    return answers


def line(tool, arguments):
    return f'{{"tool": "{tool}", "arguments": {arguments}}}'


def assert_too_large(answer, saying):
    (error,) = answer["errors"]
    assert (error["field"], error["code"]) == ("arguments", "too_large")
    assert saying in error["message"]


def of_size(size):
    """Arguments that are `size` bytes of compact JSON, and wrong only in one stray key."""
    shell = '{"layer":"wells","pad":"%s"}'
    return shell % ("x" * (size - len(shell % "")))


def of_depth(levels):
    return '{"layer":"wells","pad":%s}' % ("[" * (levels - 1) + "]" * (levels - 1))


@pytest.mark.parametrize("send", [str, json.dumps], ids=["as an object", "as text"])
def test_size_and_depth_of_arguments(tools, data, tmp_path, send):
    size, depth = limits.ARGUMENT_BYTES, limits.ARGUMENT_LEVELS
    under = [of_size(size), of_depth(depth)]
    large = [of_size(size + 1), of_size(40 * size), '{"pad":[%s[]]}' % ("[]," * 2 * size)]
    deep = [of_depth(depth + 1), of_depth(400_000)]
    lines = [line("find_features", send(each)) for each in under + large + deep]
    answers = call(tools, data, lines, "--log", tmp_path / "log")
    for answer in answers[:2]:
        assert [error["code"] for error in answer["errors"]] == ["unknown_field"]
    for answer in answers[2:5]:
        assert_too_large(answer, "1 MB")
    for answer in answers[5:]:
        assert_too_large(answer, "16 levels")
    assert logged(tmp_path / "log")[0]["arguments"] == json.loads(under[0])
    assert (tmp_path / "log").stat().st_size < 2 * size


def test_a_valid_call_of_the_greatest_size_runs(tools, data):
    padded = json.dumps(NEAR).ljust(limits.ARGUMENT_BYTES)
    assert_right(*call(tools, data, [line("spatial_query", json.dumps(padded))]))


def test_a_line_longer_than_memory(tools):
    blanks = f"for _ in range({MEMORY_BYTES // 2**20 + 1}): print(end=' ' * 2**20)"
    writer = f"{blanks}\nprint('x')\nprint({GOOD!r})"
    with subprocess.Popen([sys.executable, "-c", writer], stdout=subprocess.PIPE) as source:
        refusal, following = answers_of(capped("validate", "--tools", tools, stdin=source.stdout))
    assert_too_large(refusal, "1 MB")
    assert following["status"] == "ok"


TOOL = "providers: [mcp]\ntools:\n  ping: {description: Checks the line., parameters: {}}\n"


def generate(tmp_path, text=None):
    if text is not None:
        (tmp_path / "spec.yaml").write_text(text)
    return capped("generate", tmp_path / "spec.yaml", "--out", tmp_path / "out")


def assert_refused(ran, saying):
    assert ran.returncode == 2
    assert b"too-large" in ran.stderr and saying.encode() in ran.stderr, ran.stderr


def test_size_of_a_spec(tmp_path):
    greatest = f"{HEAD}{TOOL}#".ljust(limits.SPEC_BYTES, "x")
    assert generate(tmp_path, greatest).returncode == 0
    assert_refused(generate(tmp_path, greatest + "x"), "5 MB")
    with (tmp_path / "spec.yaml").open("ab") as file:
        # A hole, which takes no room on the disk.
        file.truncate(2 * MEMORY_BYTES)
    assert_refused(generate(tmp_path), "5 MB")


def of_nodes(count):
    """A valid spec that is small until its aliases are expanded."""
    row = f"&row [{','.join('a' * 999)}]"

    def spec(rows, rest):
        listed = "".join(f"    r{n}: *row\n" for n in range(rows))
        return (
            f"{HEAD}{TOOL}lint:\n  ignore_only:\n    first: {row}\n{listed}    last: {['a'] * rest}"
        )

    return spec(*divmod(count - document.parse(spec(0, 0).encode(), "").root.size, 1001))


def test_nodes_of_a_spec(tmp_path):
    greatest = generate(tmp_path, of_nodes(limits.SPEC_NODES))
    assert greatest.returncode == 0, greatest.stderr[:500]
    assert_refused(generate(tmp_path, of_nodes(limits.SPEC_NODES + 1)), "1,000,000 nodes")


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        (
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30)),
            "1,000,000 nodes",
        ),
        (
            "a0: &a0 {x: 1}\n"
            + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n},' * 9}]}}\n" for n in range(20)),
            "1,000,000 nodes",
        ),
        (f"a: [{'x,' * 2_500_000}]", "1,000,000 nodes"),
        ("a:\n" + "- " * 2_500_000, "levels deep"),
    ],
    ids=["aliases", "merges", "written out", "nested"],
)
def test_a_spec_far_past_its_nodes(tmp_path, text, saying):
    assert_refused(generate(tmp_path, HEAD + text), saying)


@pytest.mark.parametrize("engine", datasets.ENGINES)
def test_results_built_on_results(toolset, tools, tmp_path, request, engine):
    """Each step uses the last one twice, so a plan that did not share them would double."""
    data = datasets.store(engine, {"wells": wells()}, tmp_path / "data", request)
    options = {"results": tmp_path / "results.db", "timeout": 60}
    calls, arguments = [], NEAR
    with toolset.connect(data, **options) as runner:
        for _ in range(limits.RESULT_LEVELS + 1):
            result = datasets.ok(runner, "spatial_query", **arguments)["result_ref"]
            calls.append(arguments := NEAR | {"region": ref(result), "among_ref": result})
    lines = [line("spatial_query", json.dumps(each)) for each in calls[-2:]]
    flags = [f"--{name}={value}" for name, value in options.items()]
    deepest, refusal = call(tools, data, lines, *flags)
    assert deepest["matched"] == COUNT
    assert_too_large(refusal, "8 deep")


def test_the_default_time_limit_on_postgis(tmp_path, request):
    layers = {"wells": wells(), "locked": wells()}
    url = datasets.store("postgis", layers, tmp_path, request)
    datasets.toolset_of(layers, tmp_path / "tools")
    with psycopg.connect(url) as holder:
        holder.execute("LOCK locked")
        (answer,) = call(tmp_path / "tools", url, [line("find_features", '{"layer": "locked"}')])
    assert_failed(answer, "timeout", "10 s")


@pytest.mark.parametrize("engine", datasets.ENGINES)
def test_a_query_that_would_take_hours(tmp_path, request, engine):
    """Every one of 30,000 points is within the radius of every other."""
    crowd = [f"POINT({500_000 + n % 200} {6_650_000 + n // 200})" for n in range(30_000)]
    layers = {"wells": wells(), "crowd": Layer("point", 32633, crowd)}
    data = datasets.store(engine, layers, tmp_path / "data", request)
    datasets.toolset_of(layers, tmp_path / "tools")
    each_to_each = json.dumps({"layer": "crowd", "per_ref": "crowd", "radius_m": 1000})
    lines = [line("spatial_summarise", each_to_each)]
    assert_failed(*call(tmp_path / "tools", data, lines, "--timeout", 2), "timeout", "2 s")
