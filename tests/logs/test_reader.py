import codecs
import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geocontract import GeocontractError
from geocontract.contract import limits
from geocontract.logs.reader import Log
from support import ROOT, cli

TOOLS = ["--tools", ROOT / "generated"]


def read(*paths):
    log = Log(paths)
    return [record.line for record in log], sum(log.skipped.values())


def test_marks_line_ends_and_blank_lines_are_no_faults(entry, write):
    line = json.dumps(entry()).encode()
    parts = [codecs.BOM_UTF8 + line + b"\r\n", b"\r\n", codecs.BOM_UTF8 + line]
    assert read(write(parts)) == ([1, 3], 0)


@pytest.mark.parametrize(
    "bad",
    [
        b'{"format": 1, "ti\n',
        b"\xff\xfe\0\n",
        b"[" * 100_000 + b"\n",
        b"9" * 5000 + b"\n",
        b"[]\n",
        b'"format"\n',
        b"x" * (17 * limits.ARGUMENT_BYTES) + b"\n",
        {"format": 2},
        {"format": "1"},
        {"status": "fine"},
        {"time": 5},
        {"time": "0001-01-01T00:00:00+23:00"},
        {"time": "9999-12-31T23:59:59-23:00"},
        {"tool": []},
        {"errors": "layer"},
        {"errors": [{"field": 3, "code": "missing"}]},
        {"notes": [7]},
    ],
    ids=range(17),
)
def test_a_bad_line_is_counted_and_the_next_is_read(entry, write, bad):
    parts = [entry(), bad if isinstance(bad, bytes) else entry(**bad), entry()]
    assert read(write(parts)) == ([1, 3], 1)


def test_gzip_is_known_by_its_content_and_read_up_to_a_cut(entry, write):
    packed = gzip.compress(write(map(entry, range(2000))).read_bytes())
    assert read(write([packed, packed])) == (list(range(1, 4001)), 0)
    lines, skipped = read(write([packed[: len(packed) // 2]]))
    assert 500 < len(lines) < 2000
    assert skipped == 1


@pytest.mark.parametrize("content", [b"hello\n", b"\x1f\x8b", "{}\n".encode("utf-16"), b"{}"])
@pytest.mark.parametrize("command", ["report", "replay"])
def test_a_log_with_nothing_readable_is_not_an_empty_one(entry, write, command, content):
    result = cli(command, write([entry()], "good"), write([content]), *TOOLS)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "no call could be read" in result.stderr
    empty = cli(command, write([]), *TOOLS)
    assert empty.exit_code == 0
    assert "holds no calls" in empty.output


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(GeocontractError, match="absent"):
        read(tmp_path / "absent")


KEYS = "format time tool schema_version status arguments errors notes code duration_ms values_kept"
WORDS = st.sampled_from(
    [
        "field",
        "code",
        "layer",
        "where",
        "region",
        "limit",
        "tool",
        "unknown_tool",
        "unknown_field",
        "ok",
        "rejected",
        "failed",
        "spatial_query",
        "(other)",
        "(unknown)",
        "[0]",
        ".",
        "1970-01-01",
        "9998-12-31T23:59:59.999999",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.text("\ud800\0\n<[]"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)
CHANGES = st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=2)
WRONG = st.dictionaries(WORDS | st.text("\ud800.[]a"), WORDS, max_size=2)


@pytest.mark.slow
@settings(max_examples=60)
@given(st.lists(st.tuples(WRONG, CHANGES) | st.binary(), max_size=8), st.booleans(), st.data())
def test_no_bytes_give_a_traceback(entry, write, parts, zipped, data):
    raw = write(p if isinstance(p, bytes) else entry(0, p[0], **p[1]) for p in parts).read_bytes()
    raw = gzip.compress(raw, mtime=0) if zipped else raw
    cut = data.draw(st.integers(0, len(raw)))
    log = write(
        [raw[:cut], data.draw(st.binary(max_size=2)), raw[cut + data.draw(st.booleans()) :]]
    )
    assert cli("report", log, *TOOLS, "--html", log.with_name("page")).exit_code in (0, 2)
    assert cli("report", log, *TOOLS, "--format", "json").exit_code in (0, 2)
    assert cli("replay", log, *TOOLS).exit_code in (0, 1, 2)
