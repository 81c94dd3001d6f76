"""Answers a question about one place from the rows of a large file that lie near it."""

from dataclasses import dataclass

import numpy as np

from geocontract.backends.files.large_files import LargeFile, NeedsWholeLayer
from geocontract.backends.files.loaded_layer import LoadedLayer
from geocontract.backends.files.streaming import StreamedSession
from geocontract.backends.files.table import View
from geocontract.backends.geometry import joins
from geocontract.backends.geometry.arrays import Indices
from geocontract.contract.layers import Field, Layer
from geocontract.contract.predicates import NEGATIONS
from geocontract.query.queries import Find, Query
from geocontract.query.selections import Page, Selection, Summarise


@dataclass(frozen=True)
class _Window:
    selection: Selection
    loaded: LoadedLayer
    view: View
    unread: int
    """The rows with no geometry that it lacks."""


class WindowSession(StreamedSession):
    """Raises `NeedsWholeLayer` rather than answer from a window what may lie beyond it."""

    _window: _Window | None = None

    def open_window(self, query: Query) -> LargeFile | None:
        """If `query` is about one place in a large file, reads the rows there."""
        selection = _near_a_place(query)
        file = selection and self._large_file(selection.layer)
        if not (selection and selection.relation and file and file.is_indexed):
            return None
        if isinstance(query, Summarise) and file.is_streamed and not selection.relation.count:
            return None  # The place may be too large to load.
        layer, relation = file.layer, selection.relation
        radius_m = relation.radius_m or 0.0
        if relation.count is not None:
            radius_m = 3 * joins.likely_radius_m(np.array(layer.extent), file.rows, relation.count)
        if (box := file.box_around(self.operand(relation.target), radius_m)) is None:
            return None
        with self.deadline.paused():
            unread = file.unindexed_rows()
            if unread and (self._filters or layer.skip_rows or layer.skips_other_geometries):
                return None
            loaded = file.near(box, self._filters)
        table, visible = loaded.view(self._filters)
        # With a mask, every row that is used passes `_narrow`.
        view = View(table, np.ones(len(table.ids), dtype=bool) if visible is None else visible)
        self._window = _Window(selection, loaded, view, unread)
        if relation.count:
            # The last of the nearest must lie in the window, or a nearer one may not.
            found = self.features(Find(selection, Page(1, relation.count - 1), only=()))
            if not found.distances_m or found.distances_m[0] > radius_m:
                raise NeedsWholeLayer
        return file

    def view_of(self, layer: Layer) -> View:
        if layer.located_by and self._window_on(layer.located_by.layer):
            raise NeedsWholeLayer
        window = self._window_on(layer.name)
        return window.view if window else super().view_of(layer)

    def streams(self, layer: Layer) -> bool:
        return not self._window_on(layer.name) and super().streams(layer)

    def numbering(self, layer: Layer) -> str | None:
        if self._window_on(layer.name):
            raise NeedsWholeLayer
        return super().numbering(layer)

    def unlocated(self, layer: Layer) -> int:
        window = self._window_on(layer.name)
        return super().unlocated(layer) + (window.unread if window else 0)

    def _require_readable(self, layer: Layer, field: Field) -> None:
        """A value that cannot be read fails a call wherever it lies, unless the file is huge."""
        if (window := self._window_on(layer.name)) and not super().streams(layer):
            declared = layer.fields[field.name]
            column = window.loaded.files.stored.column(declared.column)
            if column and column.type != declared.type:
                raise NeedsWholeLayer
        super()._require_readable(layer, field)

    def _narrow(self, selection: Selection, rows: Indices) -> Indices:
        window = self._window_on(selection.layer.name)
        if window and all(step.key != window.selection.key for step in selection.chain()):
            raise NeedsWholeLayer
        return super()._narrow(selection, rows)

    def _window_on(self, name: str) -> _Window | None:
        return self._window if self._window and self._window.selection.layer.name == name else None


def _near_a_place(query: Query) -> Selection | None:
    """The selection among which `query` looks, if it is all near a place."""
    if not isinstance(query, Find | Summarise):
        return None
    *_, found = query.selection.chain()
    if not found.relation or found.is_planned or found.relation.predicate in NEGATIONS:
        return None
    is_alone = all(each.layer.name != found.layer.name for each in found.ancestors().values())
    return found if is_alone else None
