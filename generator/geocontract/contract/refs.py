"""Refs: the short names by which a call points at a layer, feature, saved region or result."""

from collections.abc import Collection
from dataclasses import dataclass

from geocontract.contract import wording
from geocontract.contract.layers import Layer, Region
from geocontract.contract.surface import Surface
from geocontract.errors import rejection

REGION = "region"
RESULT = "result"


@dataclass(frozen=True)
class LayerRef:
    layer: Layer
    id: str | None = None
    """None for the whole layer."""


@dataclass(frozen=True)
class ResultRef:
    key: str


def parse(text: str, surface: Surface, field: str) -> LayerRef | ResultRef | Region:
    """What `text` names, as far as the spec alone can tell. `field` is blamed if nothing."""
    head, colon, tail = text.partition(":")
    if head == RESULT and tail:
        return ResultRef(tail)
    if head == REGION and tail in surface.regions:
        return surface.regions[tail]
    if head in surface.layers and (tail or not colon):
        return LayerRef(surface.layers[head], tail or None)
    kinds = ["a feature's ref from an answer" if surface.layers else "a place's ref from an answer"]
    if surface.regions:
        kinds.append(f"a saved region ({wording.choices(map(to_region, surface.regions))})")
    if surface.layers:
        layers = f"a layer ({wording.choices(surface.layers)})"
        kinds = [layers, *kinds, "the result_ref of an answer"]
    raise rejection(field, "unknown_ref", f"No such ref. Give {wording.listing(kinds)}.")


def forms(regions: Collection[str], *, has_layers: bool = True) -> str:
    """What a ref may be, for a description."""
    saved = [*map(to_region, regions)]
    named = saved if len(saved) <= 3 else [f"a saved region ({to_region('NAME')})"]
    kinds = ["a layer's name", "a feature's ref", "a result_ref"]
    return wording.listing([*(kinds if has_layers else ["a place's ref"]), *named])


def to_feature(layer: Layer, feature_id: object) -> str:
    return f"{layer.name}:{feature_id}"


def to_region(name: str) -> str:
    return f"{REGION}:{name}"


def to_result(key: str) -> str:
    return f"{RESULT}:{key}"
