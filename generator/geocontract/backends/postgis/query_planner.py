"""What PostgreSQL's planner knows of some rows. It sees through views, partitions and scopes."""

import re

from geocontract.backends.postgis.transaction import Transaction


def estimated_rows(transaction: Transaction, source: str) -> int:
    found = re.search(r" rows=(\d+) ", _plan(transaction, f"SELECT FROM {source} t"))
    assert found
    return int(found[1])


def searches_an_index(transaction: Transaction, source: str, box: str) -> bool:
    """`box` is a geometry of the row `t`."""
    select = f"SELECT FROM {source} t WHERE {box} && (SELECT ST_Point(0, 0))"
    plan = _plan(transaction, select)
    return bool(re.search("Index Cond: .*&&", plan)) and "Seq Scan" not in plan


def is_unique(transaction: Transaction, source: str, key: str) -> bool:
    """Whether a constraint, GROUP BY or DISTINCT ensures that no two rows `t` share `key`.

    Only then does the planner drop an outer join of which nothing is read.
    """
    one = f"(SELECT {key} AS key FROM {source} t LIMIT 1) one"
    select = f"SELECT FROM {one} LEFT JOIN {source} t ON {key} = one.key"
    return " Join " not in _plan(transaction, select).partition("\n")[0]


def _plan(transaction: Transaction, select: str) -> str:
    return "\n".join(row["QUERY PLAN"] for row in transaction.records(f"EXPLAIN {select}"))
