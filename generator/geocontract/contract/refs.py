"""Refs: the short names by which a call points at a layer, feature, saved region or result."""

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
    forms = [f"a layer ({wording.choices(surface.layers)})", "a feature's ref from an answer"]
    if surface.regions:
        forms.append(f"a saved region ({wording.choices(map(to_region, surface.regions))})")
    forms.append("the result_ref of an answer")
    raise rejection(field, "unknown_ref", f"No such ref. Give {wording.listing(forms)}.")


def to_feature(layer: Layer, feature_id: object) -> str:
    return f"{layer.name}:{feature_id}"


def to_region(name: str) -> str:
    return f"{REGION}:{name}"


def to_result(key: str) -> str:
    return f"{RESULT}:{key}"
