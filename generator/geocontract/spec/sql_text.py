"""Reads a query as tokens or a tree, so that casts, strings and comments are left alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import cast

from sqlglot import exp, parse_one
from sqlglot.dialects.postgres import Postgres
from sqlglot.errors import TokenError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from geocontract.contract.sql import Placeholder, Sql

_WORD = re.compile(r"[^\W\d]\w*")
_OPERATOR = re.compile(r"[-+*/<>=~!@#%^&|?]+")
_PLAIN_OPERATORS = ("*", "=", "<", ">", "<=", ">=", "<>", "!=", "=>")
_STARTS = ("select", "with", "values", "table", "(")
_WRITES = ("insert", "update", "delete", "merge")


class NotAQuery(Exception):
    def __init__(self, at: int, message: str) -> None:
        super().__init__(message)
        self.at = at


@dataclass(frozen=True)
class Token:
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def word(self) -> str:
        """As PostgreSQL reads a name: in lower case, unless it is quoted."""
        return self.text[1:-1].replace('""', '"') if self.text[0] == '"' else self.text.lower()


def tokens(text: str) -> list[Token]:
    """Those of one statement that only reads, without a closing semicolon."""
    tokenizer = Postgres().tokenizer()
    try:
        spans = [(each.start, each.end + 1) for each in tokenizer.tokenize(text)]
    except TokenError:
        at = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
        at = len(text) - len(text[at:].lstrip())
        raise NotAQuery(at, "a quote or a comment from here on is never closed") from None
    found = [Token(text[start:end], start) for start, end in spans if start < end]
    while found and found[-1].text == ";":
        found.pop()
    only_reads = "a tool in SQL is one SELECT, which only reads; to write, use a handler"
    if not found or found[0].text.lower() not in _STARTS:
        raise NotAQuery(found[0].start if found else 0, only_reads)
    for before, token, after in _in_context(found):
        writes = token.text.lower() in _WRITES and before.text in "()" and _may_name_a_table(after)
        if writes or token.text == ";":
            raise NotAQuery(token.start, only_reads)
        if token.text == "$" and after.text.isdigit():
            raise NotAQuery(token.start, "name the parameter, as in `:name`")
    return found


def placeholders(found: list[Token]) -> Iterator[Placeholder]:
    brackets = 0
    for index, (before, token, after) in enumerate(_in_context(found)):
        brackets += (token.text == "[") - (token.text == "]")
        if not _WORD.fullmatch(after.text):
            continue
        is_slice = brackets and before.end == token.start and re.search(r"[\w)\]]$", before.text)
        if token.text == ":" and token.end == after.start and not is_slice:
            yield Placeholder("parameter", after.text, token.start, after.end)
        elif token.text == "{" and [each.text for each in found[index + 2 : index + 3]] == ["}"]:
            yield Placeholder("layer", after.text, token.start, found[index + 2].end)


def parsed(sql: Sql) -> exp.Expression:
    """Names are as PostgreSQL reads them and keep their offsets. A layer's is still in braces."""

    def stand_in(used: Placeholder) -> str:
        quote = '"' if used.kind == "layer" else "'"
        return quote + "_" * (used.end - used.start - 2) + quote

    text = sql.filled(stand_in)
    # sqlglot knows few of PostGIS's operators, and which one it is does not matter here.
    for is_operator, run in groupby(
        tokens(text), lambda each: bool(_OPERATOR.fullmatch(each.text))
    ):
        first, *rest = run
        start, end = first.start, (rest or [first])[-1].end
        if is_operator and text[start:end] not in _PLAIN_OPERATORS:
            text = text[:start] + "+".ljust(end - start) + text[end:]
    tree = cast(exp.Expression, normalize_identifiers(parse_one(text, "postgres"), "postgres"))
    braced = {used.start: f"{{{used.name}}}" for used in sql.placeholders}
    for name in tree.find_all(exp.Identifier):
        name.set("this", braced.get(name.meta.get("start", -1), name.this))
    return tree


def position(text: str, at: int) -> tuple[int, int]:
    """The line and column of an offset."""
    return text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)


def _may_name_a_table(token: Token) -> bool:
    """Otherwise the word before it is only a column, as in `max(update)`."""
    return token.text[0] in '{"' or bool(_WORD.fullmatch(token.text))


def _in_context(found: list[Token]) -> Iterator[tuple[Token, Token, Token]]:
    edge = Token(" ", -2)
    for (before, token), after in zip(pairwise([edge, *found]), [*found[1:], edge], strict=True):
        yield before, token, after
