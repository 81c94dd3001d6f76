"""A plan's scans and links, as Arrow tables for DuckDB to read."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np
import pyarrow as pa

from geocontract.backends.deadline import Deadline
from geocontract.backends.files.links import Linker
from geocontract.backends.files.table import Table
from geocontract.backends.files.values import Values
from geocontract.backends.geometry.arrays import Indices
from geocontract.backends.geometry.operand import Narrowing, Operand
from geocontract.contract.layers import Layer
from geocontract.query.plan import Column, Link, Scan
from geocontract.query.selections import Selection, Shape, Target


class Rows(Protocol):
    """What a session knows of the rows that a caller may see."""

    deadline: Deadline

    @property
    def table_of(self) -> Callable[[Layer], Table]: ...

    def rows(self, selection: Selection) -> Indices: ...

    def operand(self, target: Target) -> Operand: ...

    def member_of(self, selection: Selection) -> Narrowing: ...

    def column(self, selection: Selection, column: Column, rows: Indices) -> Values: ...


class Leaves:
    def __init__(self, session: Rows) -> None:
        self._session = session
        self._linkers: dict[Link, Linker] = {}
        self.tables: dict[str, pa.Table] = {}

    def scan(self, scan: Scan) -> str:
        return self._table(
            self._columns(
                scan,
                np.arange(1) if isinstance(scan.target, Shape) else self._session.rows(scan.target),
            )
        )

    def link(self, link: Link) -> str:
        linker, columns = self._linker(link), {}
        if link.predicate == "distance":
            members, metres = linker.distances()
            columns["metres"] = Values.of_numbers(metres)
        elif link.shares:
            zones, members, shares = linker.shares(partial(self._groups, link))
            columns["inside"] = Values.of_numbers(shares)
        else:
            zones, members = linker.pairs()
        if link.predicate != "distance" and link.shares != "all":
            columns |= self._columns(link.zones, zones)
        return self._table(columns | self._columns(link.members, members))

    def _linker(self, link: Link) -> Linker:
        """Shares by zone and overall come from the same pieces."""
        if (key := replace(link, shares=None)) in self._linkers:
            return self._linkers[key]
        session, members = self._session, link.members.target
        assert isinstance(members, Selection)
        zones, table = session.operand(link.zones.target), session.table_of(members.layer)
        families = None
        if link.pairs_itself:
            # The kernels tell a feature's own pair by the identity of its table.
            zones = Operand(copy.copy(zones.source), zones.rows)
        elif zones.source is table:
            families = np.arange(len(table.ids))
            if link.merged:
                rows = session.rows(link.merged[0])
                families[rows] = len(families) + session.column(*link.merged, rows).ranks()
        linker = Linker(link, zones, table, session.member_of(members), families, session.deadline)
        return self._linkers.setdefault(key, linker)

    def _groups(self, link: Link, zones: Indices) -> Indices:
        if link.shares == "all":
            return np.zeros_like(zones)
        (values,) = self._columns(link.zones, zones).values()
        return values.ranks()

    def _columns(self, scan: Scan, rows: Indices) -> dict[str, Values]:
        if isinstance(scan.target, Shape):
            return {
                name: Values(rows, np.full(len(rows), column != "key"))
                for name, column in scan.columns.items()
            }
        return {
            name: self._session.column(scan.target, column, rows)
            for name, column in scan.columns.items()
        }

    def _table(self, columns: Mapping[str, Values]) -> str:
        name = f"leaf{len(self.tables)}"
        self.tables[name] = pa.table({key: values.arrow() for key, values in columns.items()})
        return f"SELECT * FROM {name}"
