"""Counts and totals the rows of a file that is too large to load, a batch at a time.

Each leaf of a plan is written to a temporary file, which DuckDB then reads as a stream.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain

import pyarrow as pa

from geocontract.backends.deadline import Deadline
from geocontract.backends.files.large_files import NOWHERE, LargeFile, NeedsWholeLayer
from geocontract.backends.files.leaves import Leaves
from geocontract.backends.files.loaded_layer import Filters
from geocontract.backends.files.session import FileSession
from geocontract.backends.files.table import View
from geocontract.backends.files.values import Values
from geocontract.backends.geometry.arrays import Indices
from geocontract.backends.planned import Record
from geocontract.contract.layers import Field, Layer
from geocontract.contract.predicates import NEGATIONS
from geocontract.geo.crs import Floats
from geocontract.query import compiler
from geocontract.query.plan import Column, Link, Plan, Scan
from geocontract.query.selections import AnyOf, Selection


class StreamedSession(FileSession):
    """`large_file` gives that of a layer that has not been loaded."""

    def __init__(
        self,
        view_of: Callable[[Layer], View],
        deadline: Deadline,
        large_file: Callable[[Layer], LargeFile | None],
        filters: Filters,
    ) -> None:
        super().__init__(view_of, deadline)
        self._large_file, self._filters = large_file, filters

    def view_of(self, layer: Layer) -> View:
        if self.streams(layer):
            raise NeedsWholeLayer
        return super().view_of(layer)

    def streams(self, layer: Layer) -> bool:
        file = self._large_file(layer)
        return bool(file and file.is_streamed)

    def run(self, plan: Plan) -> list[Record]:
        from geocontract.backends.files import duckdb_runner

        with ExitStack() as files:
            leaves = _StreamedLeaves(self, files)
            select = compiler.select(plan, leaves)
            try:
                return duckdb_runner.records(select, leaves.tables, self.deadline)
            except MemoryError:
                raise NeedsWholeLayer from None  # The values of a median cannot be spilled.

    def count(self, selection: Selection) -> int:
        if not self.streams(selection.layer):
            return super().count(selection)
        return sum(batch.count(selection) for batch in self.batches(Scan(selection, {})))

    def exists(self, selection: Selection) -> bool:
        if not self.streams(selection.layer):
            return super().exists(selection)
        return any(batch.exists(selection) for batch in self.batches(Scan(selection, {})))

    def has_geometry(self, selection: Selection) -> bool:
        if not self.streams(selection.layer):
            return super().has_geometry(selection)
        batches = self.batches(Scan(selection, {"located": "has_geometry"}))
        return any(batch.has_geometry(selection) for batch in batches)

    def unlocated(self, layer: Layer) -> int:
        if not self.streams(layer):
            return super().unlocated(layer)
        batches = self._read(layer, [], NOWHERE, shapes=True)
        return sum(batch.unlocated(layer) for batch in batches)

    def batches(self, scan: Scan, link: Link | None = None) -> Iterator[FileSession]:
        """Sessions that each see some rows of the scan's layer, and together all that matter."""
        assert isinstance(scan.target, Selection)
        layer, steps = scan.target.layer, scan.target.chain()
        relations = [step.relation for step in steps if step.relation]
        places = [(each.target, each.radius_m, each.predicate) for each in relations]
        places += [(link.zones.target, link.radius_m, link.predicate)] if link else []
        if (
            any(step.id is not None or step.is_planned for step in steps)
            or any(each.count is not None for each in relations)
            or any(column in ("id", "label", "place") for column in scan.columns.values())
        ):
            raise NeedsWholeLayer
        file, box = self._large_file(layer), None
        assert file
        for target, radius_m, predicate in places:
            place = self.operand(target)  # Refuses rows of the layer itself.
            if box is None and predicate not in (*NEGATIONS, "nearest", "distance"):
                box = file.box_around(place, radius_m)
        tests = [test for step in steps for test in step.where]
        conditions = chain(*(t.conditions if isinstance(t, AnyOf) else [t] for t in tests))
        columns = [*scan.columns.values(), *(each.field for each in conditions)]
        fields = [layer.fields[each.name] for each in columns if isinstance(each, Field)]
        shapes = places or "has_geometry" in columns or not all(each.column for each in fields)
        return self._read(layer, [each.name for each in fields], box, shapes=bool(shapes))

    def _read(
        self, layer: Layer, fields: list[str], box: Floats | None, *, shapes: bool
    ) -> Iterator[FileSession]:
        file = self._large_file(layer)
        assert file
        batches = file.batches(fields, self._filters, box, shapes=shapes)
        while True:
            self.deadline.check()
            with self.deadline.paused():
                if not (loaded := next(batches, None)):
                    return
                view = loaded.view(self._filters)
                for column in view.table.columns.values():
                    column.prepare()
            yield _Batch(self, layer, view)


class _Batch(FileSession):
    def __init__(self, whole: FileSession, layer: Layer, view: View) -> None:
        super().__init__(whole.view_of, whole.deadline)
        self._whole, self._name, self._view = whole, layer.name, view

    def view_of(self, layer: Layer) -> View:
        return self._view if layer.name == self._name else super().view_of(layer)

    def rows(self, selection: Selection) -> Indices:
        is_own = selection.layer.name == self._name
        return super().rows(selection) if is_own else self._whole.rows(selection)

    def column(self, selection: Selection, column: Column, rows: Indices) -> Values:
        # Its ids are the numbers of its rows in the whole file.
        is_own_key = column == "key" and selection.layer.name == self._name
        return super().column(selection, "id" if is_own_key else column, rows)


class _StreamedLeaves(Leaves):
    def __init__(self, session: StreamedSession, files: ExitStack) -> None:
        super().__init__(session)
        self._whole, self._files = session, files

    def scan(self, scan: Scan) -> str:
        if not self._streams(scan):
            return super().scan(scan)
        return self._stream(self._whole.batches(scan), lambda leaves: leaves.scan(scan))

    def link(self, link: Link) -> str:
        if not self._streams(link.members):
            return super().link(link)
        batches = self._whole.batches(link.members, link)
        return self._stream(batches, lambda leaves: leaves.link(link))

    def _streams(self, scan: Scan) -> bool:
        return isinstance(scan.target, Selection) and self._whole.streams(scan.target.layer)

    def _stream(self, batches: Iterator[FileSession], add: Callable[[Leaves], str]) -> str:
        def table(batch: FileSession) -> pa.Table:
            add(leaves := Leaves(batch))
            return leaves.tables.popitem()[1]

        tables = map(table, batches)
        file = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        first = next(tables)
        with pa.ipc.new_stream(file, first.schema) as writer:
            for each in chain([first], tables):
                writer.write_table(each)
        file.seek(0)
        name = f"leaf{len(self.tables)}"
        self.tables[name] = pa.ipc.open_stream(file)
        return f"SELECT * FROM {name}"
