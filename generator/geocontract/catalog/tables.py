"""Drafts what depends on a table's rows: where they lie, which to skip and which to keep apart."""

from dataclasses import replace

import numpy as np

from geocontract.backends.inventory import (
    Discovery,
    Doubt,
    Harm,
    Inventory,
    LayerData,
    Place,
    Unusable,
)
from geocontract.catalog import dimensions, draft_layer, links, sums
from geocontract.catalog.draft_layer import Sketch
from geocontract.catalog.links import Link, Target
from geocontract.catalog.shapes import Progress
from geocontract.catalog.table_text import TableText
from geocontract.contract import wording
from geocontract.contract.layers import Layer

# A layer with shapes and more rows than this is taken to be of things, and not of statistics.
_MOST_ROWS = 200_000


def sketch(
    place: Place, found: Discovery, targets: list[Target], inventory: Inventory, progress: Progress
) -> tuple[Sketch, Link | None]:
    """Of a table with no geometry."""
    layer = replace(found.layer, geometry="none")
    made = draft_layer.sketch(place, layer, found.data, progress)
    table = _text(made.layer, found.data)
    link, refusal = links.find(table, targets) if len(table) else (None, None)
    if link:
        key = list(link.columns)
        is_placed, missing = link.placed(table), link.missing
        drafted, kept, doubts = sums.of_located(table, key, ~is_placed, len(missing))
        if missing and not is_placed.all():
            said = f"no row names {wording.examples(missing)}"
            doubts.append(Doubt(f"{said}; see whether those are spelt another way"))
        rivals = f"; it fits {wording.listing(link.rivals, 'and')} as well" if link.rivals else ""
        doubts.insert(0, Doubt(f"{link}, so it is `located_by` that{rivals}"))
    elif len(found.data.attributes) < 2 or not len(table):
        raise Unusable("it holds no table")
    else:
        key = dimensions.likely_place(table)
        drafted, doubts = sums.skipping(table, rows := sums.in_table(table, key), key)
        kept = ~rows
        reason = refusal or "it has no coordinates and no key of a layer"
        doubts.append(Doubt(f"it has `geometry: none`, since {reason}", Harm.NO_ANSWER))
    if drafted.skip_rows:
        layer = replace(layer, skip_rows=drafted.skip_rows)
        made = draft_layer.sketch(place, layer, inventory.open(layer), progress)
    made.layer = replace(made.layer, skips_other_geometries=drafted.skips_other_geometries)
    if link:
        made.layer = replace(made.layer, geometry="point")
    made.doubts[:0] = [*doubts, *found.doubts]
    _separate(made, TableText(made.layer, table.text.filter(kept)), key)
    return made, link


def without_sums(place: Place, found: Discovery, inventory: Inventory) -> Discovery:
    """A table of positions may end in a row of sums, which has none."""
    if not (columns := list(found.layer.geometry_columns.values())):
        return found
    text = found.data.texts(list(dict.fromkeys([*found.data.attributes, *columns])))
    has_none = ~TableText(found.layer, text).matches(columns[0], r"\d")
    last = TableText(found.layer, text[-1:])
    is_named = any(last.matches(column, dimensions.TOTAL).any() for column in text.column_names)
    if not (has_none.any() or is_named):
        return found
    table = TableText(
        draft_layer.sketch(place, found.layer, found.data, lambda _: None).layer, text
    )
    # A spreadsheet sums the coordinates too.
    has_none[-1] |= is_named and np.isclose(2 * table.amounts[-1], table.amounts.sum())
    key = [*dimensions.likely_place(table), *columns]
    rows = sums.among_unplaced(table, key, has_none)
    drafted, doubts = sums.skipping(table, rows, key)
    if not doubts:
        return found
    layer = replace(found.layer, skip_rows=drafted.skip_rows)
    return replace(found, layer=layer, data=inventory.open(layer), doubts=[*doubts, *found.doubts])


def separate_shapes(made: Sketch, data: LayerData) -> None:
    """Boundaries or stations may be listed again for each year."""
    if made.rows <= _MOST_ROWS and any(f.numeric for f in made.layer.fields.values()):
        columns = list(made.layer.geometry_columns.values())
        table = _text(made.layer, data, *columns)
        named = (c for c in dimensions.likely_place(table) if dimensions.names_places(c))
        if place := columns or list(named):
            _separate(made, table, place)


def _separate(made: Sketch, table: TableText, place: list[str]) -> None:
    fields, doubts = dimensions.separated(table, place)
    made.layer = replace(made.layer, separate_by=fields)
    made.doubts += doubts


def _text(layer: Layer, data: LayerData, *more: str) -> TableText:
    columns = [field.column or "" for field in layer.fields.values()]
    return TableText(layer, data.texts(list(dict.fromkeys([*columns, *more]))))
