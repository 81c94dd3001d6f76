"""Keeps each survey for the callers who see the same rows, for as long as it can be trusted."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

from geocontract.backends.checks import Mismatch
from geocontract.backends.postgis import system_catalog
from geocontract.backends.postgis.survey import is_valid, survey
from geocontract.backends.postgis.table import Table
from geocontract.backends.postgis.transaction import Transaction
from geocontract.backends.protocol import Access
from geocontract.contract.layers import Layer
from geocontract.contract.notes import Note
from geocontract.errors import CallFailed

LIFETIME_S = 600.0
_MOST_KEPT = 20_000
# After any write to the database a survey is repeated, but for at most this share of the time.
_SHARE = 0.01
# How far back unused time counts, so that a small table is surveyed again at once.
_SAVED_S = 100.0
# These settings decide which table a name stands for, and whether it may be read.
_IDENTITY = ("role", "search_path", "session_authorization")


@dataclass(frozen=True)
class _Kept:
    table: Table
    version: str
    snapshot: str
    made: float
    took_s: float

    def as_of(self, transaction: Transaction) -> Table:
        """Any write may have stored an invalid shape."""
        is_current = self.snapshot == transaction.snapshot
        return self.table if is_current else replace(self.table, is_valid=False)


@dataclass
class _Slot:
    kept: _Kept | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class Surveys:
    def __init__(self, layers: Mapping[str, Layer]) -> None:
        self._layers = layers
        self._slot: Callable[[Hashable], _Slot] = lru_cache(_MOST_KEPT)(lambda _: _Slot())
        self._paid_until: defaultdict[str, float] = defaultdict(lambda: -float("inf"))
        """By layer, the time at which the repeats so far will have taken just their share."""
        self._columns: dict[str, frozenset[str]] = {}

    def opener(self, transaction: Transaction, access: Access) -> Callable[[Layer], Table]:
        """Opens layers for one call."""
        for name, scope in access.rows.items():
            self._check_columns(transaction, name, frozenset(scope))
        opened: dict[str, Table] = {}

        def table_of(layer: Layer) -> Table:
            if layer.name not in opened:
                opened[layer.name] = self._table(transaction, layer, access)
                transaction.assumes_no_write |= opened[layer.name].is_valid
                # A caller who brings settings is meant to see only some rows, and may have none.
                if opened[layer.name].is_hidden and not access.settings:
                    message = (
                        f"Row-level security lets these tools read no row of {layer.name}, "
                        "so it may not be empty. Whoever maintains them must check its policies."
                    )
                    transaction.notes.append(Note(code="row_security", message=message))
            return opened[layer.name]

        return table_of

    def refresh(self) -> None:
        """Repeat any survey that a write has come after, whatever that costs."""
        self._paid_until.clear()

    def _check_columns(self, transaction: Transaction, name: str, columns: frozenset[str]) -> None:
        if name in self._columns and columns <= self._columns[name]:
            return
        try:
            held = system_catalog.describe(transaction, self._layers[name]).columns
        except (KeyError, Mismatch):
            raise _denied() from None
        self._columns[name] = frozenset(held)
        if not columns <= held.keys():
            raise _denied()

    def _table(self, transaction: Transaction, layer: Layer, access: Access) -> Table:
        names = [layer.name, *([layer.located_by.layer] if layer.located_by else [])]
        seen = repr([layer.name, [*layer.fields], layer.label, *map(access.rows.get, names)])
        settings = tuple(sorted(access.settings.items()))
        own = self._slot((seen, settings, "own"))
        shared = self._slot((seen, tuple(s for s in settings if s[0].lower() in _IDENTITY)))
        tables = [self._layers[name].table for name in names]
        tables += [join.table for join in layer.joins.values()]
        found = own.kept or shared.kept
        if found and self._holds(found, transaction, tables):
            return found.as_of(transaction)

        deadline, started = transaction.deadline, time.monotonic()
        if not own.lock.acquire(timeout=max(deadline.remaining_s, 0)):
            raise deadline.passed()
        try:
            version = system_catalog.version(transaction, tables)
            newer = own.kept or shared.kept
            if newer and newer is not found and newer.version == version:
                return newer.as_of(transaction)
            table = self._survey(transaction, layer, access)
            # This spares each query a check of each shape, but only until the next write.
            if not found or found.snapshot == transaction.snapshot:
                table = replace(table, is_valid=is_valid(transaction, table))
        except Mismatch:
            own.kept = shared.kept = None
            raise
        else:
            took_s = time.monotonic() - started
            kept = _Kept(table, version, transaction.snapshot, started, took_s)
            is_own = any(each.depends_on_caller for each in table.origin.relations)
            own.kept, shared.kept = (kept, None) if is_own else (None, kept)
            # The survey had the time limit to itself, and the query gets it afresh.
            deadline.extend(took_s)
            return table
        finally:
            own.lock.release()

    def _survey(self, transaction: Transaction, layer: Layer, access: Access) -> Table:
        scope, locator = access.rows.get(layer.name, {}), None
        if scope:
            self._columns.pop(layer.name, None)
            self._check_columns(transaction, layer.name, frozenset(scope))
        if layer.located_by:
            bare = replace(self._layers[layer.located_by.layer], fields={}, label=None)
            locator = self._table(transaction, bare, access)
        return survey(transaction, layer, scope, locator)

    def _holds(self, kept: _Kept, transaction: Transaction, tables: list[str]) -> bool:
        now, name = time.monotonic(), kept.table.layer.name
        if now - kept.made > LIFETIME_S:
            return False
        is_written = kept.snapshot != transaction.snapshot
        if is_written or any(each.is_remote for each in kept.table.origin.relations):
            if self._paid_until[name] <= now:
                start = max(self._paid_until[name], now - _SAVED_S)
                self._paid_until[name] = start + kept.took_s / _SHARE
                return False
            return system_catalog.version(transaction, tables) == kept.version
        return True


def _denied() -> CallFailed:
    message = "The caller's scope names a column that the data lacks. Its maintainer must fix that."
    return CallFailed("denied", message)
