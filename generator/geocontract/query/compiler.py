"""Writes a plan as one statement, for either engine."""

from collections import Counter
from typing import Protocol

from geocontract.query.plan import Aggregate, Derive, Filter, Join, Link, Plan, Scan, Sort


class Leaves(Protocol):
    """What an engine supplies. Each method gives a SELECT with just the columns of its step."""

    def scan(self, scan: Scan) -> str: ...

    def link(self, link: Link) -> str: ...


def select(plan: Plan, leaves: Leaves) -> str:
    """A step that several others read is run once."""
    uses: Counter[Plan] = Counter()
    shared: dict[Plan, str] = {}
    steps: list[str] = []

    def count(step: Plan) -> None:
        uses[step] += 1
        for source in _sources(step) if uses[step] == 1 else ():
            count(source)

    def relation(step: Plan) -> str:
        if step in shared:
            return shared[step]
        body = _body(step, [*map(relation, _sources(step))], leaves)
        if uses[step] == 1:
            return f"({body})"
        shared[step] = f"step{len(shared)}"
        steps.append(f"{shared[step]} AS MATERIALIZED ({body})")
        return shared[step]

    count(plan)
    rows = relation(plan)
    if steps:
        rows = "(WITH " + ",\n".join(steps) + f"\nSELECT * FROM {rows} t)"
    return f"SELECT * FROM {rows} t" + (f" {_order(plan)}" if isinstance(plan, Sort) else "")


def _sources(step: Plan) -> list[Plan]:
    if isinstance(step, Join):
        return [step.left, step.right]
    return [] if isinstance(step, Scan | Link) else [step.source]


def _body(step: Plan, sources: list[str], leaves: Leaves) -> str:
    match step:
        case Scan():
            return leaves.scan(step)
        case Link():
            return leaves.link(step)
        case Filter():
            return f"SELECT * FROM {sources[0]} t\n  WHERE {step.test}"
        case Derive():
            # OFFSET keeps the planner from repeating an expression wherever its column is read.
            return f"SELECT {_listed(('*',), step.columns)}\n  FROM {sources[0]} t OFFSET 0"
        case Aggregate():
            grouping = f" GROUP BY {', '.join(step.keys)}" if step.keys else ""
            return f"SELECT {_listed(step.keys, step.columns)}\n  FROM {sources[0]} t{grouping}"
        case Join(keys=()):
            return f"SELECT * FROM {sources[0]} l\n  LEFT JOIN {sources[1]} r ON true"
        case Join():
            # Only a hash or a merge can do a full join, and the coalesce keeps it one. Sizes are
            # hard to foresee here, and a nested loop would be quadratic.
            tests = [f"coalesce({name} IS NOT NULL, false)" for name in step.needs]
            return f"""SELECT * FROM {sources[0]} l
  FULL JOIN {sources[1]} r USING ({", ".join(step.keys)}) WHERE {" AND ".join(tests) or "true"}"""
        case Sort():
            page = step.page and f" LIMIT {step.page.limit:d} OFFSET {step.page.offset:d}"
            return f"SELECT * FROM {sources[0]} t\n  {_order(step)}{page or ''}"


def _listed(names: tuple[str, ...], columns: dict[str, str]) -> str:
    return ", ".join([*names, *(f"{value} AS {name}" for name, value in columns.items())])


def _order(step: Sort) -> str:
    return "ORDER BY " + ", ".join(f"{each} NULLS LAST" for each in step.order)
