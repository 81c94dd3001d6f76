"""What a scope keeps from a caller."""

from dataclasses import dataclass

MAP_TOOL = "show_map"
"""`serve` offers it beside the tools of the spec, so a scope may name it too."""


@dataclass(frozen=True, kw_only=True)
class Hidden:
    """What a scope says of the surface. Callers with the same share one view."""

    tools: frozenset[str] = frozenset()
    layers: frozenset[str] = frozenset()
    fields: frozenset[tuple[str, str]] = frozenset()
    unnamed: frozenset[str] = frozenset()
    """Those of `layers` that are hidden only because `rows` does not name them."""
    filtered: frozenset[str] = frozenset()
    """The layers of which `rows` shows a part."""
    pinned: frozenset[tuple[str, str]] = frozenset()
    """The layers and columns that `rows` holds to one value."""
    has_settings: bool = False
    """If so, the database may show a part of any layer."""

    def __bool__(self) -> bool:
        return any(vars(self).values())
