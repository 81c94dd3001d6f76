"""The examples of docs/agents.md."""

import re

import support

TEXT = (support.ROOT / "docs/agents.md").read_text(encoding="utf-8")


def blocks(heading):
    """The code between a heading and the next."""
    section = re.split(r"^#{2,} ", re.split(f"(?m)^#+ {heading}\n", TEXT)[1], flags=re.MULTILINE)[0]
    return re.findall(r"^```\w+\n(.*?)^```", section, flags=re.MULTILINE | re.DOTALL)


def run(code, **names):
    exec(compile(code, "docs/agents.md", "exec"), names)  # noqa: S102
    return names


def promised(code):
    """What the comments of an example say that it prints."""
    return re.findall(r"print\(.*  # (.+)", code)
