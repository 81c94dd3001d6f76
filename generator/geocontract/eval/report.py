"""The scores of a run in words, for a terminal or a pull request."""

import json
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from geocontract.emit import markdown
from geocontract.eval.conversation import ANSWERED
from geocontract.eval.significance import FEWEST_CHANGES

Quote = Callable[[str], str]


def lines(scores: dict[str, Any], as_markdown: bool) -> Iterator[str]:
    quote: Quote = markdown.code if as_markdown else str
    older = scores.get("against")
    sections = {
        "Wrong": [_wrong(result, quote) for result in scores["results"] if not result["right"]],
        "Not served": _errors(scores, quote),
    }
    if older:
        sections["Not served for the older package"] = _errors(older, quote)
        sections["Changed, by the share of attempts that were right"] = [
            f"{quote(str(row['id']))}: {row['before']:.0%} before, {row['after']:.0%} now"
            for row in older["changed"]
        ]
    if as_markdown:
        yield from (f"### Evaluation with {quote(scores['model'])}", "")
    yield _headline(scores)
    if older:
        yield from ("", f"Before: {_headline(older)}", "", _verdict(older))
    for title, rows in sections.items():
        if rows:
            yield from ("", f"**{title}**", "") if as_markdown else ("", title)
            yield from (f"- {row}" if as_markdown else f"  {row}" for row in rows)


def _headline(scores: dict[str, Any]) -> str:
    if not scores["served"]:
        return "No question was served."
    said = (
        "{right:,} of {served:,} right ({share_right:.0%}). "
        "Calls: {calls:,}, of which rejected: {rejected:,}. "
        "Valid first calls: {first_calls_valid:,} of {first_calls:,}. Tokens: {tokens:,}."
    )
    if not scores["calls"]:
        said += " The model called no tool: check that it, and its server, can call tools."
    return said.format_map(scores)


def _verdict(older: dict[str, Any]) -> str:
    better = sum(row["after"] > row["before"] for row in older["changed"])
    worse = len(older["changed"]) - better
    conclusion = {
        "better": "The new package is better, beyond chance (p = {:.2g}).",
        "worse": "The new package is worse, beyond chance (p = {:.2g}).",
        "chance": "The difference could be chance (p = {:.2g}).",
        "too_few": f"That is too few to tell from chance: at least {FEWEST_CHANGES} must change.",
    }[older["verdict"]].format(older["p_value"])
    compared = f"Questions compared: {older['compared']:,}."
    return f"{compared} Better: {better:,}. Worse: {worse:,}. {conclusion}"


def _wrong(result: dict[str, Any], quote: Quote) -> str:
    def shown(value: Any) -> str:
        return quote(textwrap.shorten(json.dumps(value, ensure_ascii=False), 200))

    got = (
        shown(result["answer"])
        if result["ended"] in ANSWERED
        else f"nothing ({quote(result['ended'])})"
    )
    return f"{quote(str(result['id']))}: got {got}, expected {shown(result['expected'])}"


def _errors(scores: dict[str, Any], quote: Quote) -> list[str]:
    """One row for each cause, since a wrong key or URL fails every question alike."""
    ids: dict[str, list[str]] = {}
    for error in scores["errors"]:
        ids.setdefault(error["message"], []).append(quote(str(error["id"])))
    return [f"{', '.join(dict.fromkeys(each))}: {quote(message)}" for message, each in ids.items()]
