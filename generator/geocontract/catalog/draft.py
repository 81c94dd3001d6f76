"""A first spec, drafted from data, that generates as it stands."""

from dataclasses import dataclass
from itertools import zip_longest

from geocontract.backends.files.datasets import SUFFIXES
from geocontract.catalog import names, yaml_literals
from geocontract.catalog.draft_layer import Sketch, sketch
from geocontract.catalog.holdings import Progress, Source, Unusable
from geocontract.contract import wording
from geocontract.contract.layers import LONLAT
from geocontract.emit.templates import Templates
from geocontract.errors import GeocontractError
from geocontract.spec import operations
from geocontract.spec.layers import RESERVED_LAYERS

# The built-in tools enumerate layers, frames and field names, the last up to three times in one
# tool. These keep every tool within OpenAI's limits on enumerations, which are the tightest.
MOST_LAYERS = 200
MOST_FIELD_NAMES = 248
MOST_FRAMES = 20

_SAYS_NOTHING = {"data", "dataset", "datasets", "geodata", "gis", "layers", "postgis", "postgres"}


@dataclass(frozen=True)
class Draft:
    text: str
    layers: list[str]
    warnings: list[str]


def starter() -> Draft:
    text = Templates().text("init/starter.yaml.jinja", built_in=operations.declarations())
    return Draft(text, [], [])


def draft(source: Source, project: str, progress: Progress) -> Draft:
    """`project` names the spec if the name of the data says nothing."""
    sketches: dict[str, Sketch] = {}
    left_out, doubts = [], []
    places = source.places()
    for number, place in enumerate(places, start=1):
        progress(f"Reading {place.title} ({number} of {len(places)})")
        name = names.unique(names.slug(place.stem, "layer"), sketches, RESERVED_LAYERS)
        try:
            if place.obstacle:
                raise Unusable(place.obstacle)
            if len(sketches) == MOST_LAYERS:
                raise Unusable(f"providers take about {MOST_LAYERS} layers; put it in another spec")
            sketches[name] = sketch(name, place, source.open(place.probe()), progress)
            doubts += [wording.printable(f"{place.title}: {d}") for d in sketches[name].doubts]
        except Unusable as error:
            left_out.append(wording.printable(f"{place.title}: {error}"))
    warnings = [f"Left out {reason}" for reason in left_out] + [f"Check {d}" for d in doubts]
    if not sketches:
        sought = f"PostGIS tables and views, and files that end in {wording.listing(SUFFIXES)}"
        verdict = "No layer can be used." if places else f"Found no layers. `init` reads {sought}."
        raise GeocontractError("\n".join([*warnings, verdict]))

    offered = _offered(sketches)
    if spare := sum(name not in offered for layer in sketches.values() for name in layer.fields):
        warnings.append(f"Providers limit the number of fields, so {spare} are commented out.")
    frames = {layer.keys["epsg"] for layer in sketches.values()}
    text = Templates().text(
        "init/draft.yaml.jinja",
        name=_name(source.name, project),
        built_in=operations.declarations(),
        layers=sketches,
        offered=offered,
        left_out=left_out,
        frames=[LONLAT] if len(frames) > MOST_FRAMES else None,
        yaml=yaml_literals.inline,
        comment=wording.printable,
    )
    return Draft(text, list(sketches), warnings)


def _name(*choices: str) -> str:
    slugs = (names.slug(choice, "data") for choice in choices)
    return next((slug for slug in slugs if slug not in _SAYS_NOTHING), "data")


def _offered(sketches: dict[str, Sketch]) -> set[str]:
    """The field names that fit. Labels go first, and then the layers take turns."""
    labels = [layer.keys.get("label") for layer in sketches.values()]
    turns = zip_longest(*(layer.fields for layer in sketches.values()))
    ranked = dict.fromkeys(filter(None, [*labels, *(name for turn in turns for name in turn)]))
    return set(list(ranked)[:MOST_FIELD_NAMES])
