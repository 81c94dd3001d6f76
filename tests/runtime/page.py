"""The examples of the pages on agents."""

import re

import support

PAGES = ["agents", "frameworks", "mcp", "eval"]
TEXT = "\n".join((support.ROOT / f"docs/{page}.md").read_text(encoding="utf-8") for page in PAGES)


def blocks(heading):
    """The code between a heading and the next."""
    section = re.split(r"^#+ ", re.split(f"(?m)^#+ {heading}\n", TEXT)[1], flags=re.MULTILINE)[0]
    return re.findall(r"^```\w+\n(.*?)^```", section, flags=re.MULTILINE | re.DOTALL)


def run(code, **names):
    exec(compile(code, "<docs>", "exec"), names)  # noqa: S102
    return names


def promised(code):
    """What the comments of an example say that it prints."""
    return re.findall(r"print\(.*  # (.+)", code)
