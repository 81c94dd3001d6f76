"""A unit is part of the name, so that no reader, person or model, has to guess it."""

import re
from collections.abc import Collection

from geocontract import wording
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.scope import Scope

_MEASURES = {
    **dict.fromkeys(["radius", "distance", "dist", "length", "width", "height", "depth"], "m"),
    **dict.fromkeys(["buffer", "tolerance", "elevation", "altitude", "perimeter"], "m"),
    **dict.fromkeys(["duration", "timeout"], "s"),
    **dict.fromkeys(["bearing", "heading", "angle", "azimuth"], "deg"),
    "diameter": "m",
    "area": "m2",
    "speed": "kmh",
}
_QUALIFIERS = {"min", "max", "minimum", "maximum", "limit", "threshold"}


def words(name: str) -> list[str]:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower().split("_")


def suffix(name: str, known: Collection[str]) -> str | None:
    """The longest unit that `name` ends with."""
    return max((unit for unit in known if _ends_with(name, unit)), key=len, default=None)


def usual_unit(name: str) -> str | None:
    """If `name` says that it is a radius, an area or the like, a unit that would suit it."""
    rest = [word for word in words(name) if word not in _QUALIFIERS]
    return _MEASURES.get(rest[-1]) if rest else None


def check_unit(name: str, unit: str, path: KeyPath, scope: Scope) -> str | None:
    """The declared unit, if it is one. Reports a name that does not end with it."""
    known, findings = scope.units.words, scope.findings
    if unit not in known:
        if not findings.damaged(("units",)):
            guess = wording.closest(unit, known) or next((u for u in known if known[u] == unit), "")
            cure = f"did you mean `{guess}`? Or " if guess else ""
            message = f"there is no unit `{wording.echo(unit)}`; {cure}add it to `units.custom`"
            findings.report((*path, "unit"), "unknown-name", message)
        return None
    if not _ends_with(name, unit):
        stem = name.removesuffix(f"_{suffix(name, known)}")
        findings.report(path, "unit-in-name", f"rename `{name}` to `{stem}_{unit}`", usable=True)
    return unit


def implied_unit(name: str, path: KeyPath, scope: Scope) -> str | None:
    """The unit of a measure that declares none: its suffix, or else it is a fault."""
    if unit := usual_unit(name):
        message = f"`{name}` has no unit; rename it to, say, `{name}_{unit}` and set `unit: {unit}`"
        if not scope.findings.incomplete(path):
            scope.findings.report(path, "unit-in-name", message, usable=True)
        return None
    unit = suffix(name, scope.units.words)
    return unit if unit and usual_unit(name[: -len(unit) - 1]) else None


def _ends_with(name: str, unit: str) -> bool:
    return ("_" + "_".join(words(name))).endswith("_" + "_".join(words(unit)))
