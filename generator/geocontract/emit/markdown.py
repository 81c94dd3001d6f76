"""The author's text inside a Markdown page, where it must add no structure of its own.

People see their page rendered, so there markup is escaped. A model reads the source, and would
take a backslash for part of a name, so there markup is only set off, by a code span or an indent.
"""

import re

_MARKUP = re.compile(r"[\\`*\[\]<>|~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[#+=:-]")
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")

_WORD = re.compile(r"(?:`[^`]+`|\S)+")
_OWN_SPAN = re.compile(r"(?<![\\`])`[^`]+`(?!`)")
_TAG_OR_LINK = re.compile(r"`|<[A-Za-z/!?]|<\S*@|\]\(")
_OPENS_BLOCK = re.compile(r"(#+|[-+*]|\d+[.)])( |$)|[>\[]|```|~~~|[-=_*|: ]+$")


def line(text: str, for_people: bool = True) -> str:
    """`text` as part of a line. An underscore inside a word is never markup."""
    flat = " ".join(text.split())
    if for_people:
        return _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", flat))
    return _WORD.sub(lambda word: _set_off(word[0]), flat)


def passage(text: str, for_people: bool, margin: int = 0) -> str:
    """`text` with its lines and paragraphs. Each line but the first is indented by `margin`."""
    rows = []
    for written in text.strip().splitlines():
        row = line(written, for_people)
        # Four spaces in, no line can open a heading, list, quote, table or fence.
        indent = margin + (4 if _OPENS_BLOCK.match(row) else 0)
        rows.append(row and " " * indent + row)
    joined = re.sub(r"\n{3,}", "\n\n", "\n".join(rows))
    return joined.lstrip() if margin else joined


def code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{' '.join(text.split())}{pad}{fence}"


def _set_off(word: str) -> str:
    return code(word) if _TAG_OR_LINK.search(_OWN_SPAN.sub("x", word)) else word
