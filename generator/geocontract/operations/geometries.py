"""Gathers the shapes behind an answer, in lon/lat, for a map or a GeoJSON file."""

from collections import defaultdict
from typing import Any

from geocontract.backends.protocol import Session
from geocontract.contract.layers import LONLAT
from geocontract.contract.surface import Units
from geocontract.export.matches import Feature, Matches
from geocontract.operations import answer_rows, captions
from geocontract.operations.captions import Captions
from geocontract.query.queries import Find, Page
from geocontract.query.selections import Selection, Shape, Target

EVERY_ROW = Page(2**62)
# More would hide the shading, which matters unless there is only one row.
_MOST_BESIDE = 100
# No field's name starts with an underscore, so this hides none.
_SIDE = "_side"


def selected(selection: Selection, title: str, words: Captions) -> Matches:
    """The whole match, not one page of it, with what it was compared with."""
    found, relation = features(selection, words.units, words.session), selection.relation
    target, radius_m = (relation.target, relation.radius_m) if relation else (None, None)
    label = selection.layer.label
    return Matches(
        title=captions.heading(title),
        features=found,
        names=[_text(row[label]) for row, _ in found] if label else [],
        regions=list(filter(None, shapes(target, words.session))) if target else [],
        radius_m=radius_m,
        radius_label=words.length(radius_m),
        features_label=counted(selection, found),
        others_label=captions.heading(words.name(target)) if target else "",
        whole_layers=whole_layers(selection, target),
    )


def shaded(
    rows: list[Feature],
    figures: list[Any],
    *,
    of: Target,
    beside: Target | None,
    title: str,
    legend: str,
    words: Captions,
) -> Matches:
    """`rows` are in order of their figures. `beside` is what was counted, and is drawn if few."""
    if isinstance(beside, Selection) and (
        beside.layer is getattr(of, "layer", None)
        or (len(rows) > 1 and words.session.features(Find(beside, Page(1))).matched > _MOST_BESIDE)
    ):
        beside = None
    return Matches(
        title=captions.heading(title),
        features=rows,
        names=[_text(row.get("group", row.get("label"))) or row.get("ref", "") for row, _ in rows],
        figures=figures,
        regions=list(filter(None, shapes(beside, words.session))) if beside else [],
        features_label=captions.heading(legend),
        others_label=captions.heading(words.name(beside, 1)) if beside else "",
        whole_layers=whole_layers(of, beside),
    )


def counted(selection: Selection, found: list[Feature]) -> str:
    stacked = ", at stand-in points" if selection.layer.located_by else ""
    return f"{captions.heading(captions.spaced(selection.layer.name))}: {len(found):,}{stacked}"


def whole_layers(*drawn: Target | None) -> frozenset[str]:
    return frozenset(t.layer.name for t in drawn if isinstance(t, Selection) and t.is_whole)


def grouped(found: list[Feature], key: str) -> dict[Any, Any]:
    """By each value of a property, the shapes that have it, as one."""
    parts = defaultdict(list)
    for row, shape in found:
        if shape is not None:
            parts[row[key]].append(shape)
    return {value: _dissolved(some) if some[1:] else some[0] for value, some in parts.items()}


def _dissolved(parts: list[Any]) -> Any:
    """Polygons that share a border are not a valid multipolygon until it is removed."""
    import shapely

    from geocontract.export import antimeridian

    return shapely.make_valid(antimeridian.cut(together(parts)), method="structure")


def _text(value: Any) -> str:
    return "" if value is None else str(value)


def features(target: Target, units: Units, session: Session) -> list[Feature]:
    if isinstance(target, Shape):
        return [({"ref": target.ref}, shapes(target, session)[0])]
    find = Find(target, EVERY_ROW)
    found = session.features(find)
    # Shapes come in order of id, and rows perhaps in order of distance.
    by_id = sorted(range(len(found.ids)), key=found.ids.__getitem__)
    placed = dict(zip(by_id, shapes(target, session), strict=True))
    return [(row, placed[at]) for at, row in enumerate(answer_rows.features(find, found, units))]


def shapes(target: Target, session: Session, limit: int | None = None) -> list[Any]:
    import numpy as np

    from geocontract.geo import reproject

    stored = [target.flat] if isinstance(target, Shape) else session.shapes(target, limit)
    source = target.epsg if isinstance(target, Shape) else target.layer.crs
    return list(reproject.moved(np.array(stored, dtype=object), source, LONLAT))


def marked(found: list[Feature], side: str) -> list[Feature]:
    return [({_SIDE: side} | row, shape) for row, shape in found]


def together(parts: list[Any]) -> Any:
    import shapely

    present = [shape for shape in parts if shape is not None]
    if len(present) == 1:
        return present[0]
    # A GIS reads one kind of multi-part shape more readily than a collection.
    pieces = shapely.get_parts(present)
    kinds: dict[int, Any] = {
        0: shapely.multipoints,
        1: shapely.multilinestrings,
        3: shapely.multipolygons,
    }
    types = set(shapely.get_type_id(pieces).tolist())
    return kinds.get(types.pop() if len(types) == 1 else -1, shapely.geometrycollections)(pieces)
