"""Keeps each opened layer for the callers who see the same rows, until a premise of it fails."""

import threading
import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial

from geocontract.backends.postgis import inspection, row_security
from geocontract.backends.postgis.scopes import Scoped
from geocontract.backends.postgis.statement import all_of
from geocontract.backends.postgis.table import Table
from geocontract.backends.postgis.transaction import SNAPSHOT, Transaction
from geocontract.backends.protocol import Access
from geocontract.contract.layers import Layer
from geocontract.contract.notes import Note

# What only steers a search has no premise, so it is learnt afresh this often.
_LIFETIME_S = 600.0
_MOST_KEPT = 20_000
# When writes pause a layer is opened again, but for at most this share of the time.
_SHARE = 0.01


@dataclass(frozen=True)
class _Kept:
    table: Table
    premise: str
    unchanged: Table
    snapshot: str | None
    """In which `unchanged` holds. None if rows may change with no write to this server."""
    made: float
    took_s: float


@dataclass
class _Slot:
    kept: _Kept | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class TableCache:
    def __init__(self, layers: Mapping[str, Layer]) -> None:
        self._layers = layers
        self._slot: Callable[[Hashable], _Slot] = lru_cache(_MOST_KEPT)(lambda _: _Slot())
        self._checked: set[str] = set()
        """The forms of scope that the database was found to enforce."""
        self._schema: str | None = None
        self._snapshot: str | None = None
        self._is_quiet = False

    def begin(self, transaction: Transaction) -> None:
        transaction.postgis_schema, transaction.snapshot = self._schema, self._snapshot

    def end(self, transaction: Transaction) -> None:
        self._is_quiet = transaction.snapshot == self._snapshot
        self._snapshot = transaction.snapshot

    def opener(self, transaction: Transaction, access: Access) -> Callable[[Layer], Table]:
        """Opens layers for one try of a call."""
        columns = {name: [*scope] for name, scope in access.rows.items()}
        form = repr([columns, [*access.settings], _identity(access), [*(access.layers or ())]])
        if form not in self._checked:
            self._scoped(transaction, access).check()
            if len(self._checked) < _MOST_KEPT:
                self._checked.add(form)
        opened: dict[tuple[str, ...], Table] = {}

        def table_of(layer: Layer) -> Table:
            if (key := (layer.name, *layer.fields)) not in opened:
                opened[key] = self._table(transaction, layer, access)
                # A caller who brings settings is meant to see only some rows, and may have none.
                if opened[key].is_hidden and not access.settings:
                    message = (
                        f"Row-level security lets these tools read no row of {layer.name}, "
                        "so it may not be empty. Whoever maintains them must check its policies."
                    )
                    transaction.notes.append(Note(code="row_security", message=message))
            return opened[key]

        return table_of

    def _table(self, transaction: Transaction, layer: Layer, access: Access) -> Table:
        involved = [layer, *([self._layers[layer.located_by.layer]] if layer.located_by else [])]
        scope: list[object] = [access.rows.get(each.name) for each in involved]
        if any(each.joins for each in involved):
            scope = [access.rows, {n: [*each.fields] for n, each in (access.layers or {}).items()}]
        seen = repr([layer.name, [*layer.fields], layer.label, scope, bool(access.settings)])
        own = self._slot((seen, tuple(access.settings.items()), "own"))
        shared = self._slot((seen, _identity(access)))
        kept = own.kept or shared.kept
        if kept is None or self._is_due(kept, transaction):
            deadline = transaction.deadline
            if not own.lock.acquire(timeout=max(deadline.remaining_s, 0)):
                raise deadline.passed()
            try:
                newer = own.kept or shared.kept
                kept = (
                    newer if newer and newer is not kept else self._open(transaction, layer, access)
                )
                is_own = any(each.depends_on_caller for each in kept.table.origin.relations)
                own.kept, shared.kept = (kept, None) if is_own else (None, kept)
            finally:
                own.lock.release()
        if kept.snapshot and kept.snapshot == transaction.snapshot:
            transaction.assume(f"{SNAPSHOT} = '{kept.snapshot}'", lambda: None)
            return kept.unchanged
        transaction.assume(kept.premise, partial(_forget, own, shared))
        return kept.table

    def _is_due(self, kept: _Kept, transaction: Transaction) -> bool:
        age_s = time.monotonic() - kept.made
        is_written = kept.snapshot not in (None, transaction.snapshot)
        return age_s > _LIFETIME_S or (
            is_written and self._is_quiet and age_s * _SHARE > kept.took_s
        )

    def _scoped(self, transaction: Transaction, access: Access) -> Scoped:
        reading = transaction.without_premises()
        reading.find_postgis()
        self._schema = transaction.postgis_schema = reading.postgis_schema
        return Scoped(reading, self._layers, access)

    def _open(self, transaction: Transaction, layer: Layer, access: Access) -> _Kept:
        started, scoped = time.monotonic(), self._scoped(transaction, access)
        reading, snapshot = scoped.transaction, scoped.transaction.snapshot
        if access.settings:
            scoped.check()  # A policy may have been dropped.
        opened = inspection.Inspection(reading, scoped.source(layer))
        unchanged, relations = opened.table, opened.table.origin.relations
        if any(each.is_volatile for each in relations):
            snapshot = None
        elif snapshot and snapshot == reading.snapshot:
            unchanged = opened.unchanged()
        transaction.snapshot, took_s = reading.snapshot, time.monotonic() - started
        # Opening had the time limit to itself, and the query gets it afresh.
        transaction.deadline.extend(took_s)
        premise = all_of([*dict.fromkeys(each.premise for each in relations), *opened.premises])
        return _Kept(opened.table, premise, unchanged, snapshot, started, took_s)


def _forget(*slots: _Slot) -> None:
    for slot in slots:
        slot.kept = None


def _identity(access: Access) -> tuple[tuple[str, str], ...]:
    return tuple(
        each for each in access.settings.items() if each[0].lower() in row_security.IDENTITY
    )
