"""A first spec, drafted from data, that generates as it stands."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from geocontract.backends.inventory import Discovery, Inventory, Place, Unusable
from geocontract.catalog import draft_layer, links, names, yaml_literals
from geocontract.catalog.draft_layer import Sketch
from geocontract.catalog.shapes import Progress
from geocontract.contract import wording
from geocontract.contract.layers import LONLAT, Crs, Join, LocatedBy
from geocontract.emit.templates import Templates
from geocontract.errors import GeocontractError
from geocontract.geo import extents
from geocontract.spec.layers import RESERVED_LAYERS
from geocontract.spec.operations import declarations

FORMAT = 2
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
    text = Templates().text("init/starter.yaml.jinja", format=FORMAT, built_in=declarations())
    return Draft(text, [], [])


def draft(inventory: Inventory, project: str, crs: Crs | None, progress: Progress) -> Draft:
    """`project` names the spec if the name of the data says nothing."""
    places, left_out = inventory.places(), dict[str, str]()
    sketches, tables = list[Sketch](), list[tuple[Place, Discovery]]()
    for number, place in enumerate(places, start=1):
        progress(f"Reading {place.title} ({number} of {len(places)})")
        try:
            if place.obstacle:
                raise Unusable(place.obstacle)
            found = inventory.discover(place, crs)
            if found.has_geometry:
                sketches += list(draft_layer.sketches(place, found, inventory, progress))
            else:
                tables.append((place, found))
        except Unusable as error:
            left_out[place.title] = str(error)
    _warn_of_swapped_axes(sketches)
    keys = list(links.keys(sketches[:MOST_LAYERS], inventory)) if tables else []
    linked = []
    for place, found in tables:
        try:
            link = links.find(found.data, keys)
            sketches.append(made := draft_layer.sketch(place, found.layer, found.data, progress))
            made.warnings[:0] = found.warnings
            linked.append((made, link))
        except Unusable as error:
            left_out[place.title] = str(error)
    _name_layers(sketches)
    _locate(linked)
    too_many = f"providers take about {MOST_LAYERS} layers; put it in another spec"
    left_out |= {each.place.title: too_many for each in sketches[MOST_LAYERS:]}
    del sketches[MOST_LAYERS:]

    reasons = [wording.printable(f"{title}: {reason}") for title, reason in left_out.items()]
    checked = (f"Check {each.place.title}: {said}" for each in sketches for said in each.warnings)
    warnings = [f"Left out {r}" for r in reasons] + [
        *map(wording.printable, dict.fromkeys(checked))
    ]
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
    for each in sketches:
        stem, group = each.place.stem, each.place.group
        if group and groups[group] == 1:
            stem = group
        elif group and _ANY_SHEET.fullmatch(names.slug(stem, "layer")):
            stem = f"{group} {stem}"
        taken.add(name := names.unique(names.slug(stem, "layer"), taken, RESERVED_LAYERS))
        # A name in another script says little once it is transliterated, so the model is told it.
        title = (name.capitalize() if stem.isascii() else stem).replace("_", " ")
        each.layer = replace(
            each.layer, name=name, description=each.layer.description or f"{title}."
        )


def _locate(linked: list[tuple[Sketch, links.Link]]) -> None:
    """The first table to name a layer chooses its id. Others go through the layer as a join."""
    chosen: dict[str, str] = {}
    for table, link in linked:
        by, column = link.key.sketch, link.key.column
        name = by.layer.name
        by.layer = layer = replace(by.layer, id=chosen.setdefault(name, column))
        table.layer = replace(table.layer, located_by=LocatedBy(layer=name, column=link.column))
        if column != layer.id:
            source = {key: getattr(layer, key) for key in ("table", "file", "file_layer")}
            options = layer.read_options
            join = Join(name=name, key=column, column=link.column, read_options=options, **source)
            through = LocatedBy(layer=name, column=chosen[name], join=name)
            table.layer = replace(table.layer, located_by=through, joins={name: join})
        said = f"its column {wording.literal(link.column)} seems to hold the {column} of {name}"
        rivals = f"; it fits {wording.listing(link.rivals, 'and')} as well" if link.rivals else ""
        table.warnings.append(f"{said}, so it is `located_by` that{rivals}")
        if unknown := [*link.unknown, *[""] * bool(link.blanks)]:
            problem = f"no feature of {name} has the key {wording.examples(unknown)}"
            table.warnings.append(f"{problem}; {draft_layer.SHAPELESS}")


def _warn_of_swapped_axes(sketches: list[Sketch]) -> None:
    for each in (each for each in sketches if each.layer.x_column):
        west, south, east, north = own = each.layer.extent
        others = [other.layer.extent for other in sketches if other is not each]
        if all(extents.gap_m(own, other) > _FAR_M for other in others) and any(
            not extents.gap_m((south, west, north, east), other) for other in others
        ):
            problem = "it lies among the other layers only with its axes swapped"
            each.warnings.append(f"{problem}; exchange `x_column` and `y_column`, then run `sync`")
