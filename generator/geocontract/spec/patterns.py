"""Rewrites a `pattern` so that every reader gives it one meaning.

JSON Schema reads ECMA-262, the validator reads Rust's dialect, and Python tools read their own.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from pydantic_core import SchemaError

from geocontract.contract import wording
from geocontract.validation import formats

_SETS = {"d": "0-9", "w": "A-Za-z0-9_", "s": r" \t\n\v\f\r"}
_POSIX = {
    "alpha": "A-Za-z",
    "alnum": "A-Za-z0-9",
    "upper": "A-Z",
    "lower": "a-z",
    "xdigit": "0-9A-Fa-f",
    "blank": r" \t",
    "punct": r"!-/:-@\[-`{-~",
    "graph": "!-~",
    "print": " -~",
    "digit": _SETS["d"],
    "word": _SETS["w"],
    "space": _SETS["s"],
}
_ANYTHING = r"[\s\S]"
_REWRITTEN = {
    **{f"\\{letter}": f"[{members}]" for letter, members in _SETS.items()},
    **{f"\\{letter.upper()}": f"[^{members}]" for letter, members in _SETS.items()},
    **{f"[\\{a}\\{a.swapcase()}]": _ANYTHING for a in "dDwWsS"},
    ".": r"[^\n\r]",
    r"\A": "^",
    r"\z": "$",
    r"\Z": "$",
}
# Without `\s` or `\S`, which llama.cpp cannot compile.
_ANY_CHARACTER = r"([^\n]|[\n])"
_BOUNDARIES = (r"\b", r"\B")
_SYNTAX = r"^$\.*+?()[]{}|"
_CLASS_SYNTAX = r"^\[]-"

_ESCAPE = r"\\(?:x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|[pPxu]\{[^{}]*\}|.)"
_NAMED_SET = r"\[:\^?[a-z]+:\]"
_TOKEN = re.compile(
    rf"(?P<set>\[\^?+(?:{_NAMED_SET}|\\.|[^\]\\])*+\])"
    r"|(?P<repeat>(?:[*+?]|\{(?:[0-9]+,?[0-9]*+|,[0-9]+)\})\??)"
    r"|(?P<group>\((?:\?:|\?P?<\w+>|(?!\?)))"
    rf"|\(\?(?:<?[=!]|P=|[a-zA-Z-]+[:)]|.?)|{_ESCAPE}|.",
    re.DOTALL,
)
_MEMBER = re.compile(rf"{_NAMED_SET}|{_ESCAPE}|.", re.DOTALL)
_FIXES = {
    r"\(\?<?[=!]": "is a look-around; match the text itself, or check it in your handler",
    r"\\[1-9kg]|\(\?P=": "is a back-reference; check that in your handler",
    r"\(\?[a-zA-Z-]+[:)]": "sets a flag; spell it out, as in `[Aa]` for either letter case",
    r"\\[pP].*": "is not read everywhere; list the ranges, as in `[A-Za-z\\u00C0-\\u024F]`",
    r"\\[xu]\{.*": "is not read everywhere; type the character itself",
    r"\\[DWS]": "cannot stand inside `[...]`; list the characters, or put it outside with `|`",
    r"\[:.*": "is no class here; list its characters inside `[...]`",
    r"\[\^?\]": "differs by dialect; write `\\]` for a bracket, or `[\\s\\S]` for anything",
    r"\[": "is never closed; write `\\[` for a bracket",
    r"\\": "ends the pattern; write `\\\\` for a backslash",
    r"&&|--|~~": "joins sets in some dialects; list each character once, and write `\\-`",
}


class UnportableError(ValueError):
    """Why a pattern cannot be used, and what to write instead."""


def portable(pattern: str) -> str:
    """`pattern` in the syntax that the dialects share. One that keeps to it is unchanged."""
    pieces = list(tokens(pattern))
    if set(pieces) & set(_BOUNDARIES) and not _admits_only_ascii(pieces):
        raise UnportableError(
            "dialects differ on a word boundary beside a letter such as \u00e9; name what may "
            "stand there, as in `(^|[^A-Za-z0-9_])`"
        )
    rewritten = "".join(pieces)
    try:
        formats.matches(rewritten, "")
    except SchemaError as error:
        reason = str(error).splitlines()[-1].strip().removeprefix("error: ")
        raise UnportableError(reason) from None
    return rewritten


def for_grammars(pattern: str) -> str:
    """A portable pattern with the same meaning, in a form that llama.cpp can compile.

    That refuses a whole request for a pattern with no anchors, or with an escape that it lacks:
    https://github.com/ggml-org/llama.cpp/issues/26930 and /27397.
    """
    anchored = []
    for pieces in _alternatives(list(tokens(pattern))):
        start = "" if pieces[:1] == ["^"] else f"{_ANY_CHARACTER}*"
        end = "" if pieces[-1:] == ["$"] else f"{_ANY_CHARACTER}*"
        inner = pieces[0 if start else 1 : None if end else -1]
        anchored.append(start + "".join(map(_with_common_escapes, inner)) + end)
    return f"^{anchored[0]}$" if len(anchored) == 1 else f"^({'|'.join(anchored)})$"


def limits_length(pattern: str) -> bool:
    """Whether a portable pattern is anchored at both ends, with no endless repeat."""
    pieces = list(tokens(pattern))
    is_anchored = all(each[:1] + each[-1:] == ["^", "$"] for each in _alternatives(pieces))
    return is_anchored and not any(re.match(r"[*+]|\{[0-9]+,\}", piece) for piece in pieces)


def _alternatives(pieces: list[str]) -> list[list[str]]:
    """The parts between the bars that stand outside every group."""
    parts: list[list[str]] = [[]]
    depths = accumulate(piece.startswith("(") - (piece == ")") for piece in pieces)
    for piece, depth in zip(pieces, depths, strict=True):
        if piece == "|" and not depth:
            parts.append([])
        else:
            parts[-1].append(piece)
    return parts


def _with_common_escapes(piece: str) -> str:
    def respelt(found: re.Match[str]) -> str:
        escaped = found[1]
        if escaped in "tnrxu\\[]" or (escaped not in "vf/" and not piece.startswith("[")):
            return found[0]
        return "/" if escaped == "/" else _hexadecimal({"v": "\v", "f": "\f"}.get(escaped, escaped))

    return _ANY_CHARACTER if piece == _ANYTHING else re.sub(r"\\(.)", respelt, piece)


def tokens(pattern: str) -> Iterator[str]:
    repeatable = False
    for found in _TOKEN.finditer(pattern):
        token = found[0]
        if token in _REWRITTEN:
            piece = _REWRITTEN[token]
        elif found["set"]:
            piece = _set(token)
        elif found["repeat"]:
            if not repeatable:
                fix = f"remove it, or write `\\{token[0]}` for the character"
                raise UnportableError(f"`{wording.echo(token)}` has nothing to repeat; {fix}")
            piece = token.replace("{,", "{0,")
        elif found["group"]:
            piece = token if token == "(?:" else "("  # Nothing reads a group's name.
        elif token in ("^", "$", "|", ")", *_BOUNDARIES):
            piece = token
        elif token == "[":
            raise _refusal(token)
        else:
            piece = _character(token, _SYNTAX)
        repeatable = not (found["repeat"] or piece in ("^", "$", "|", "(", "(?:", *_BOUNDARIES))
        yield piece


def _set(token: str) -> str:
    opening = "[^" if token.startswith("[^") else "["
    members = _MEMBER.findall(token[len(opening) : -1])
    if not members or re.fullmatch(_NAMED_SET, token):
        raise _refusal(token)
    for one, other in pairwise(members):
        if one == other and one in "&-~":
            raise _refusal(one + other)
    parts: list[str] = []
    index = 0
    while index < len(members):
        first, *rest = members[index : index + 3]
        if named := _named(first):
            parts.append(named)
        elif len(rest) == 2 and rest[0] == "-" and not _named(rest[1]):
            parts.append("-".join(_character(end, _CLASS_SYNTAX) for end in (first, rest[1])))
            index += 2
        elif (first == "-" and index in (0, len(members) - 1)) or (first == "^" and index):
            parts.append(first)
        else:
            parts.append(_character(first, _CLASS_SYNTAX))
        index += 1
    # A character that is listed twice running would be read as an operation on sets.
    return opening + re.sub(r"(?<=([&~|]))\1", lambda c: _hexadecimal(c[0]), "".join(parts)) + "]"


def _hexadecimal(character: str) -> str:
    return f"\\x{ord(character):02x}"


def _named(member: str) -> str | None:
    return _POSIX.get(member[2:-2]) if member.startswith("[:") else _SETS.get(member[1:])


def _character(token: str, special: str) -> str:
    """One literal character, escaped only if it must be: ECMA-262 refuses a needless escape."""
    if re.fullmatch(r"\\([tnvfr/]|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4})", token):
        return token
    bare = token.removeprefix("\\")
    if len(bare) != 1 or (bare != token and bare.isascii() and bare.isalnum()):
        raise _refusal(token)
    return f"\\{bare}" if bare in special or (bare != token and bare in _SYNTAX) else bare


def _admits_only_ascii(pieces: list[str]) -> bool:
    wide = any(re.search(r"^\[\^|\\[Su]|\\x[^0-7]|[^\x00-\x7f]", piece) for piece in pieces)
    return (pieces[0], pieces[-1]) == ("^", "$") and len(_alternatives(pieces)) == 1 and not wide


def _refusal(token: str) -> UnportableError:
    fixes = (fix for form, fix in _FIXES.items() if re.fullmatch(form, token, re.DOTALL))
    fix = next(fixes, "is not read everywhere; use plain groups and the characters themselves")
    return UnportableError(f"`{wording.printable(wording.echo(token))}` {fix}")
