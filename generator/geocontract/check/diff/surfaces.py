"""Compares two specs, and says which version the later one is due."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Literal

from geocontract.check.diff import change, layers, tools
from geocontract.check.diff.change import Changes, Location
from geocontract.check.rules import quote, severity
from geocontract.contract.surface import Surface
from geocontract.spec.diagnostics import Diagnostic
from geocontract.spec.resolve import Resolved

GRADES = ("breaking", "answers", "prompt")


@dataclass(frozen=True)
class Comparison:
    findings: list[Diagnostic]
    """The most severe first."""
    old_version: str
    new_version: str

    @property
    def bump(self) -> Literal["major", "minor"] | None:
        if not self.findings:
            return None
        return "minor" if severity(self.findings[0]) == "prompt" else "major"

    @property
    def due(self) -> str:
        """The lowest version that has had the bump."""
        major, minor, _ = _numbers(self.old_version)
        bumped = {"major": f"{major + 1}.0.0", "minor": f"{major}.{minor + 1}.0"}
        return bumped[self.bump] if self.bump else self.old_version

    @property
    def bumped(self) -> bool:
        return _numbers(self.new_version) >= _numbers(self.due)


def compare(old: Resolved, new: Resolved) -> Comparison:
    """Raises `SpecError` if either spec has an error."""
    for resolved in (old, new):
        resolved.findings.raise_if_any()
    before, after = old.findings.document, new.findings.document
    findings = []
    for found in _changes(old.surface, new.surface):
        removed = before.find(found.path) and not after.find(found.path)
        findings.append(found.located(before if removed else after))
    findings.sort(key=lambda finding: GRADES.index(severity(finding)))
    return Comparison(findings, old.surface.version, new.surface.version)


def _changes(old: Surface, new: Surface) -> Changes:
    top = Location("", ())
    yield from top.inside("name").words("name", old.name, new.name)
    yield from top.inside("description").words("description", old.description, new.description)
    where = top.inside("timezone")
    yield from where.value("source-changed", "the time zone", old.timezone, new.timezone)
    yield from layers.extent(old.extent, new.extent, top.inside("extent"))
    yield from _units(old, new, top.inside("units"))
    yield from top.inside("providers").names("provider", old.providers, new.providers)
    yield from top.entries("layer", old.layers, new.layers, layers.layer)
    yield from top.entries("region", old.regions, new.regions, layers.region)
    kept = [name for name in old.layers if name in new.layers]
    yield from top.entries("tool", old.tools, new.tools, partial(tools.compare, layers=kept))


def _units(old: Surface, new: Surface, where: Location) -> Changes:
    for key in ("distance", "area") if old.layers and new.layers else ():
        before, after = getattr(old.units, key), getattr(new.units, key)
        yield from where.inside(key).value("unit-changed", "the unit", before, after)
    used, where = _units_used(old) & _units_used(new), where.inside("custom")
    for unit, said in old.units.words.items():
        what, now = f"name of {quote(unit)}", new.units.words.get(unit, said)
        # Letter case counts here: mW is not MW.
        if unit in used and change.gist(said) != change.gist(now):
            yield from where.value("unit-changed", f"the {what}", said, now)
        else:
            yield from where.words(what, said, now)


def _units_used(surface: Surface) -> set[str | None]:
    return {
        *((surface.units.distance, surface.units.area) if surface.layers else ()),
        *(field.unit for layer in surface.layers.values() for field in layer.fields.values()),
        *(inner.unit for tool in surface.tools.values() for inner in tool.declared),
    }


def _numbers(version: str) -> list[int]:
    """A pre-release counts as the version that it leads to."""
    return [int(part[:100]) for part in re.split(r"[-+]", version)[0].split(".")]
