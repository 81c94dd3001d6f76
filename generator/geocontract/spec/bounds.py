"""The table of named bounds, with the defaults that the built-in tools rely on."""

from geocontract.contract import units as unit_table
from geocontract.contract import wording
from geocontract.contract.parameters import Bound, Number
from geocontract.contract.surface import Units
from geocontract.spec import syntax
from geocontract.spec.context import check_name
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.findings import Findings
from geocontract.validation.mismatches import between

VERTICES = "vertices"
_PAGE_SIZE = 50


def defaults(units: Units) -> dict[str, Bound]:
    def converted(metres: float) -> float:
        value = float(f"{metres / units.metres:.6g}")
        return int(value) if value.is_integer() else value

    return {
        units.radius_name: Bound(converted(1), converted(50_000)),
        "limit": Bound(1, 200, _PAGE_SIZE),
        "offset": Bound(0, 100_000, 0),
        VERTICES: Bound(max=10_000),
    }


def resolve(written: dict[str, syntax.Bound], units: Units, findings: Findings) -> dict[str, Bound]:
    bounds = defaults(units)
    # The least value that makes sense for each built-in bound.
    floors = dict.fromkeys(bounds, 0) | {"limit": 1}
    for name, entry in written.items():
        path = ("bounds", name)
        check_name(path, findings)
        bound = entry.into(Bound)
        given = [n for n in (bound.min, bound.max, bound.default) if n is not None]
        unit = name.removeprefix("radius_")
        if unit != name and unit in unit_table.METRES and unit != units.distance:
            if not findings.damaged(("units",)):
                message = (
                    f"`units.distance` is {units.distance} and bounds are never converted; "
                    f"write `{units.radius_name}`, with its numbers in that unit"
                )
                findings.report(path, "unit-in-name", message)
        elif bound.max is None or (bound.min is None and name != VERTICES):
            if not findings.incomplete(path):
                findings.report(path, "unbounded", f"give `{name}` both `min` and `max`")
        elif name in floors and min(given) < floors[name]:
            findings.report(path, "bad-value", f"`{name}` cannot go below {floors[name]}")
        elif name in floors and name != units.radius_name and not all_whole(bound):
            findings.report(path, "bad-value", f"`{name}` is a count; use whole numbers")
        else:
            check_order(bound, path, findings)
        if not findings.damaged(path) or name not in bounds:
            bounds[name] = bound
    return bounds


def page_size(limit: Bound) -> Number:
    """The default `limit` of a built-in tool, which needs one even if the bound has none."""
    return limit.default or min(max(_PAGE_SIZE, limit.min or 1), limit.max or _PAGE_SIZE)


def all_whole(bound: Bound) -> bool:
    return not any(isinstance(n, float) for n in (bound.min, bound.max, bound.default))


def check_order(bound: Bound, path: KeyPath, findings: Findings) -> None:
    low, high, default = bound.min, bound.max, bound.default
    if low is not None and high is not None and low > high:
        message = f"the least, {wording.number(low)}, is above the most, {wording.number(high)}"
        findings.report(path, "bad-value", f"{message}; swap them")
    elif default is not None and not between(default, low, high):
        message = f"the default {wording.number(default)} must be {wording.span(low, high)}"
        findings.report((*path, "default"), "bad-value", message)
