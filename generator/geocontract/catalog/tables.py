"""Drafts what depends on a table's rows: where they lie, which to skip and which to keep apart."""

import re
from dataclasses import replace

import numpy as np

from geocontract.backends.inventory import Discovery, Doubt, Harm, Inventory, LayerData, Unusable
from geocontract.catalog import dimensions, draft_layer, links, sums, vocabulary
from geocontract.catalog.draft_layer import Sketch
from geocontract.catalog.links import Link, Target
from geocontract.catalog.table_text import TableText
from geocontract.contract import wording

# A layer with shapes and more rows than this is taken to be of things, and not of statistics.
_MOST_ROWS = 200_000
_NAMES_PLACES = re.compile(f"(?i)name|code|station|{vocabulary.PLACE.pattern}")


def sketch(
    found: Discovery, targets: list[Target], inventory: Inventory
) -> tuple[Sketch, Link | None]:
    """Of a table with no geometry."""
    made = draft_layer.sketch(found.place, found.layer, found.data)
    table = TableText.of(made.layer, found.data)
    link, refusal = links.find(table, targets) if len(table) else (None, None)
    if link:
        key = list(link.columns)
        layer, skipped, doubts = sums.of_located(table, key, ~link.placed(table), link.missing)
        rivals = f"; {wording.listing(link.rivals)} would fit as well" if link.rivals else ""
        doubts.insert(0, Doubt(f"{link}, so it is `located_by` that{rivals}"))
    elif len(table.fields) < 2 or not len(table):
        raise Unusable("it holds no table")
    else:
        key, first = dimensions.likely_place(table), table.text.column_names[0]
        # A column of years or numbers may end in the word.
        is_headed = first not in table.worded and table.matches(first, vocabulary.TOTAL).any()
        heads = [first] if is_headed or not key else key
        skipped = sums.find(table, heads, table.matches(heads[0], vocabulary.TOTAL))
        layer, doubts = sums.skipping(table, skipped, heads)
        reason = refusal or "it has no coordinates and no key of a layer"
        doubts.append(Doubt(f"it has `geometry: none`, since {reason}", Harm.NO_ANSWER))
    if layer.skip_rows:
        kept = replace(found.layer, skip_rows=layer.skip_rows)
        made = draft_layer.sketch(found.place, kept, inventory.open(kept))
    made.layer = replace(
        made.layer,
        skips_other_geometries=layer.skips_other_geometries,
        geometry="point" if link else "none",
    )
    made.doubts[:0] = [*doubts, *found.doubts]
    table = TableText(made.layer, table.text.filter(~skipped))
    if (axes := dimensions.separate(made, table, key)) is not None and link:
        cells = table.groups(*key, *axes)
        if twice := table.distinct(key[-1], np.bincount(cells)[cells] > 1):
            said = f"{wording.examples(twice)} has more rows than the rest, and they are added up"
            made.doubts.append(Doubt(f"{said}; see whether one is of another place, or a repeat"))
    return made, link


def without_sums(found: Discovery, inventory: Inventory) -> Discovery:
    """A table of positions may end in a row of sums, which has none."""
    if not (columns := list(found.layer.geometry_columns.values())):
        return found
    text = found.data.texts(list(dict.fromkeys([*found.data.attributes, *columns])))
    has_none = ~TableText(found.layer, text).matches(columns[0], r"\d")
    last = TableText(found.layer, text[-1:])
    is_named = any(last.matches(column, vocabulary.TOTAL).any() for column in text.column_names)
    if not (has_none.any() or is_named):
        return found
    table = TableText(draft_layer.sketch(found.place, found.layer, found.data).layer, text)
    # A spreadsheet sums the coordinates too.
    has_none[-1] |= is_named and np.isclose(2 * table.amounts[-1], table.amounts.sum())
    key = [*dimensions.likely_place(table), *columns]
    drafted, doubts = sums.skipping(table, sums.find(table, key, has_none), key)
    layer = replace(found.layer, skip_rows=drafted.skip_rows)
    data = inventory.open(layer) if layer.skip_rows else found.data
    return replace(found, layer=layer, data=data, doubts=[*doubts, *found.doubts])


def separate_shapes(made: Sketch, data: LayerData) -> None:
    """Boundaries or stations may be listed again for each year."""
    if made.rows <= _MOST_ROWS and any(f.numeric for f in made.layer.fields.values()):
        columns = list(made.layer.geometry_columns.values())
        table = TableText.of(made.layer, data, *columns)
        if place := columns or [*filter(_NAMES_PLACES.search, dimensions.likely_place(table))]:
            dimensions.separate(made, table, place)
