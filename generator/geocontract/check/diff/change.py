"""One difference, and the comparisons that every part of a surface needs."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from geocontract.check.rules import quote
from geocontract.contract import wording
from geocontract.spec.diagnostics import Diagnostic, KeyPath

_SHOWN = 8


@dataclass(frozen=True)
class Location:
    path: str
    """For people, such as `tools.find_features.where[].op`."""
    at: KeyPath

    def inside(self, name: str, *under: str) -> "Location":
        """`under` are keys of the spec that the path leaves out."""
        return Location(f"{self.path}.{name}".lstrip("."), (*self.at, *under, name))

    def option(self, index: int) -> "Location":
        return Location(f"{self.path}|{index}", (*self.at, "one_of", index))

    def change(self, rule: str, message: str) -> Diagnostic:
        return Diagnostic(self.at, rule, message, subject=self.path)


def keys(
    what: str, old: Collection[str], new: Collection[str], where: Location
) -> Iterator[Diagnostic]:
    """The tools, layers or the like that went, came or moved."""
    for name in old:
        if name not in new:
            yield where.inside(name).change(f"{what}-removed", f"the {what} was removed")
    for name in new:
        if name not in old:
            yield where.inside(name).change(f"{what}-added", f"the {what} was added")
    if what != "provider":  # No model sees their order.
        yield from order(f"{what}s", old, new, where)


def order(
    what: str, old: Collection[Any], new: Collection[Any], where: Location
) -> Iterator[Diagnostic]:
    both = set(old) & set(new)
    if [item for item in old if item in both] != [item for item in new if item in both]:
        yield where.change("order-changed", f"the {what} are in another order")


def words(what: str, old: object, new: object, where: Location) -> Iterator[Diagnostic]:
    """Text that is only wrapped anew reads the same."""
    if isinstance(old, str) and isinstance(new, str):
        old, new = old.split(), new.split()
    if old != new:
        yield where.change("wording-changed", f"the {what} changed")


def gist(text: str | None) -> list[str]:
    """The words, numbers and signs of a text, without the punctuation between them."""
    return re.findall(r"""(?<!\w)-?\.?\d+(?:[.,]\d+)*|\w+|!=|[^\s.,;:!?'"()-]""", text or "")


def went(what: str, old: object, new: object) -> str:
    before, after = ("none" if value is None else quote(value) for value in (old, new))
    return f"{what} went from {before} to {after}"


def listed(values: Iterable[object]) -> str:
    quoted = list(map(quote, values))
    if len(quoted) > _SHOWN + 1:
        quoted[_SHOWN:] = [f"{len(quoted) - _SHOWN} more"]
    return wording.listing(quoted, "and")
