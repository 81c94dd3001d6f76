"""Finds tools that a model could take for one another."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from geocontract.check import english
from geocontract.check.outline import Outline
from geocontract.check.rules import quote
from geocontract.spec.diagnostics import Diagnostic

_SYNONYMS = {
    word: group[0]
    for group in (
        ("find", "search", "query", "lookup"),
        ("get", "fetch", "retrieve", "read", "load"),
        ("create", "add", "make"),
        ("update", "edit", "modify", "change"),
        ("delete", "remove", "erase"),
    )
    for word in group
}
_FILLER = re.compile(r"v\d+|new|old|info|detail|data|tool|all")
_GRAMMAR = re.compile(
    r"an?|the|of|to|in|on|by|for|with|from|and|or|as|at|is|are|be|its?|their|that|this|returns?"
)
_NEAR = 0.8
# Fewer words than this are too little to judge an overlap by, unless they are all the same.
_FEWEST_WORDS = 5


def check(tools: list[Outline], max_overlap_percent: int) -> Iterator[Diagnostic]:
    seen: list[tuple[Outline, set[str], set[str]]] = []
    for tool in tools:
        name, said = _name_words(tool.name), _content_words(tool.description)
        for other, other_name, other_said in seen:
            pair = f"{quote(tool.name)} and {quote(other.name)}"
            if _near(name, other_name):
                message = f"{pair} have near names; merge them, or name what sets them apart"
            elif (overlap := _overlap(said, other_said)) > max_overlap_percent:
                message = (
                    f"the descriptions of {pair} share {overlap:.0f}% of their words; "
                    "merge the tools, or say when to use which"
                )
            else:
                continue
            yield Diagnostic(tool.at, "confusable-tools", message)
            break
        seen.append((tool, name, said))


def _stem(word: str) -> str:
    singular = re.sub(r"(?<=\w\w)ies$", "y", word)
    singular = re.sub(r"(?<=ss)es$|(?<=\w[^s])s$", "", singular)
    return _SYNONYMS.get(singular, singular)


def _name_words(name: str) -> set[str]:
    stems = {_stem(word) for word in english.words(name)}
    return {stem for stem in stems if not _FILLER.fullmatch(stem)} or stems


def _content_words(text: str) -> set[str]:
    return {_stem(w) for w in re.findall(r"\w+", text.lower()) if not _GRAMMAR.fullmatch(w)}


def _near(one: set[str], other: set[str]) -> bool:
    """Only the words that differ are compared, so a shared prefix counts for nothing."""
    shorter, longer = sorted(("".join(sorted(one - other)), "".join(sorted(other - one))), key=len)
    if longer in (f"un{shorter}", f"de{shorter}", f"dis{shorter}"):
        return False
    matcher = SequenceMatcher(None, shorter, longer)
    return matcher.quick_ratio() >= _NEAR and matcher.ratio() >= _NEAR


def _overlap(one: set[str], other: set[str]) -> float:
    either = one | other
    if not either or (len(either) < _FEWEST_WORDS and one != other):
        return 0
    return 100 * len(one & other) / len(either)
