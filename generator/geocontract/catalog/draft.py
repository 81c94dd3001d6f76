"""A first spec, drafted from data, that generates as it stands."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from geocontract.backends.inventory import (
    Discovery,
    Doubt,
    Empty,
    Harm,
    Inventory,
    Place,
    UnknownCrs,
    Unusable,
)
from geocontract.catalog import draft_layer, likely_crs, links, names, tables, yaml_literals
from geocontract.catalog.draft_layer import Sketch
from geocontract.catalog.shapes import Progress
from geocontract.contract import wording
from geocontract.contract.layers import LONLAT, Crs
from geocontract.emit.templates import Templates
from geocontract.errors import GeocontractError
from geocontract.geo import extents
from geocontract.spec.layers import RESERVED_LAYERS
from geocontract.spec.operations import declarations

FORMAT = 2
SCHEMA = "spec.schema.json"
"""The file beside a draft that tells an editor of its keys."""
# The built-in tools enumerate layers and CRSs. These keep every tool within OpenAI's limits on
# enumerations, which are the tightest.
MOST_LAYERS = 200
MOST_FRAMES = 20

_SAYS_NOTHING = {"data", "dataset", "datasets", "geodata", "gis", "layers", "postgis", "postgres"}
_ANY_SHEET = re.compile(r"(layer_|sheet|tabelle|feuil|hoja|blad|foglio|data|daten|table|t)[\d_]*")
_FAR_M = 500_000


@dataclass(frozen=True)
class Draft:
    text: str
    layers: list[str]
    warnings: list[str]


def starter() -> Draft:
    text = Templates().text(
        "init/starter.yaml.jinja",
        format=FORMAT,
        built_in=declarations(),
        timezone=None,
        schema=SCHEMA,
    )
    return Draft(text, [], [])


def draft(
    inventory: Inventory, project: str, crss: Mapping[str | None, Crs], progress: Progress
) -> Draft:
    """`project` names the spec if the data's name says nothing. `crss` are by file, or for any."""
    places, failures = inventory.places(), dict[str, Unusable]()
    sketches, unplaced = list[Sketch](), list[Discovery]()
    given, zones = _crs_by_place(crss, places), list[Sequence[str]]()
    for number, place in enumerate(places, start=1):
        progress(f"Reading {place.title} ({number} of {len(places)})")
        try:
            if place.obstacle:
                raise Unusable(place.obstacle)
            found = inventory.discover(place, given.get(place.title, crss.get(None)))
            zones += found.zones
            if not found.layer.is_spatial:
                unplaced.append(found)
                continue
            found = tables.without_sums(found, inventory)
            for made, data in list(draft_layer.sketches(found, inventory, progress)):
                tables.separate_shapes(made, data)
                sketches.append(made)
        except Unusable as error:
            failures[place.title] = error
    _warn_of_swapped_axes(sketches)
    spatial = [each.layer for each in sketches]
    targets = list(links.targets(sketches[:MOST_LAYERS], inventory)) if unplaced else []
    linked = []
    for found in unplaced:
        try:
            linked.append(tables.sketch(found, targets, inventory))
        except Unusable as error:
            failures[found.place.title] = error
    sketches += [made for made, link in sorted(linked, key=lambda each: not each[1])]
    _name_layers(sketches)
    _locate([(made, link) for made, link in linked if link])
    left_out = {
        title: f"{error}{likely_crs.advice(error.position, spatial)}"
        if isinstance(error, UnknownCrs)
        else str(error)
        for title, error in failures.items()
        if not isinstance(error, Empty)
    }
    too_many = f"providers take about {MOST_LAYERS} layers; put it in another spec"
    left_out |= {each.place.title: too_many for each in sketches[MOST_LAYERS:]}
    del sketches[MOST_LAYERS:]

    zone, doubts = _time_zone(zones)
    for each in sketches:
        each.doubts.sort(key=lambda doubt: doubt.harm)
        doubts += [Doubt(f"{each.place.title}: {text}", harm) for text, harm in each.doubts]
    reasons = [wording.printable(f"{title}: {reason}") for title, reason in left_out.items()]
    warnings = [*(f"Left out {reason}" for reason in reasons), *_checks(doubts)]
    if not sketches:
        verdict = "No layer can be used." if places else "Found no layers, as files or as tables."
        raise GeocontractError("\n".join([*warnings, verdict]))
    text = Templates().text(
        "init/draft.yaml.jinja",
        format=FORMAT,
        name=_name(inventory.name, project),
        built_in=declarations(),
        sketches=sketches,
        layer_keys=draft_layer.keys,
        field_keys=draft_layer.field_keys,
        left_out=reasons,
        timezone=zone,
        untidy=Harm.UNTIDY,
        schema=SCHEMA,
        frames=[LONLAT] if len({each.layer.epsg for each in sketches}) > MOST_FRAMES else None,
        yaml=yaml_literals.inline,
        comment=wording.printable,
    )
    return Draft(text, [each.layer.name for each in sketches], warnings)


def _name(*choices: str) -> str:
    slugs = (names.slug(choice, "data") for choice in choices)
    return next((slug for slug in slugs if slug not in _SAYS_NOTHING), "data")


def _name_layers(sketches: list[Sketch]) -> None:
    groups, taken = Counter(each.place.group for each in sketches), set[str]()
    # The notes and code lists of a workbook do not keep its one table of places from its name.
    placed = Counter(each.place.group for each in sketches if each.layer.is_spatial)
    for each in sketches:
        stem, group = each.place.stem, each.place.group
        if group and (placed if each.layer.is_spatial else groups)[group] == 1:
            stem = group
        elif group and _ANY_SHEET.fullmatch(names.slug(stem, "layer")):
            stem = f"{group} {stem}"
        taken.add(name := names.unique(names.slug(stem, "layer"), taken, RESERVED_LAYERS))
        # A name in another script says little once it is transliterated, so the model is told it.
        title = (name.capitalize() if stem.isascii() else stem).replace("_", " ")
        description = each.layer.description or f"{title}."
        each.layer = replace(each.layer, name=name, description=description)


def _locate(linked: list[tuple[Sketch, links.Link]]) -> None:
    """The first table to name a layer by a column that is fit for it chooses the layer's id."""
    settled = set()
    for table, link in sorted(linked, key=lambda each: not each[1].target.is_id):
        by, key = link.target.sketch, link.target.key
        is_fit = len(key.columns) == 1 and len(key.rows()) == by.rows
        if is_fit and by.layer.name not in settled:
            by.layer = replace(by.layer, id=key.columns[0])
        settled.add(by.layer.name)
        located_by = replace(
            link.how,
            layer=by.layer.name,
            column=link.columns if len(link.columns) > 1 else link.columns[0],
            key=() if key.columns == (by.layer.id,) else key.columns,
        )
        for name, field in table.layer.fields.items():
            if field.numeric and field.column in link.columns:
                table.layer.fields[name] = replace(field, additive=False)
        table.layer = replace(table.layer, located_by=located_by)


def _crs_by_place(crss: Mapping[str | None, Crs], places: list[Place]) -> dict[str, Crs]:
    found: dict[str, Crs] = {}
    for file, crs in ((file, crs) for file, crs in crss.items() if file):
        named = [
            place.title
            for place in places
            for path in filter(None, [place.file, place.file_layer])
            if f"/{file}".endswith(f"/{path}") or path.endswith(f"/{file}")
        ]
        if not named:
            raise GeocontractError(f"--crs names {file}, which is not among the data's files")
        found |= dict.fromkeys(named, crs)
    return found


def _time_zone(columns: list[Sequence[str]]) -> tuple[str | None, list[Doubt]]:
    """The zone that fits most columns of local times."""
    fits = Counter(zone for zones in columns for zone in dict.fromkeys(zones))
    if not fits:
        return None, []
    zone, count = fits.most_common(1)[0]
    said = f"the time zone: days and hours are those of {zone}"
    if count < len(columns):
        return zone, [Doubt(f"{said}, which only some columns of times show; correct `timezone`")]
    fix = "if the clocks there change in summer, or that is not the place, correct `timezone`"
    return zone, [Doubt(f"{said}, which the times show; {fix}")]


def _checks(doubts: list[Doubt]) -> Iterator[str]:
    ordered = sorted(dict.fromkeys(doubts), key=lambda doubt: doubt.harm)
    for is_tidiness, group in groupby(ordered, lambda doubt: doubt.harm is Harm.UNTIDY):
        yield "These are only tidiness:" if is_tidiness else "These can change an answer:"
        yield from (wording.printable(f"Check {doubt.text}") for doubt in group)


def _warn_of_swapped_axes(sketches: list[Sketch]) -> None:
    for each in (each for each in sketches if each.layer.x_column):
        west, south, east, north = own = each.layer.extent
        others = [other.layer.extent for other in sketches if other is not each]
        if all(extents.gap_m(own, other) > _FAR_M for other in others) and any(
            not extents.gap_m((south, west, north, east), other) for other in others
        ):
            problem = "it lies among the other layers only with its axes swapped"
            fix = "exchange `x_column` and `y_column`, then run `sync`"
            each.doubts.append(Doubt(f"{problem}; {fix}"))
