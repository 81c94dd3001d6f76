"""What one caller may see, as the application states it and as the runner enforces it."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from geocontract.backends.protocol import Access
from geocontract.contract import wording
from geocontract.contract.scope import MAP_TOOL, Hidden
from geocontract.contract.surface import Surface


@dataclass(frozen=True, kw_only=True)
class Scope:
    """What is out of scope behaves as if it were not there."""

    owner: Any = None
    """A `result_ref` works only for the owner that made it. Owners compare as text."""
    rows: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By layer and stored column, the value that a row must have, or a list of them.

    A layer that is named neither here nor in `layers` is out of scope. `{}` shares one whole.
    """
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Set for the database transaction, for row-level security."""
    tools: Collection[str] | None = None
    """Those offered. None is all."""
    layers: Collection[str] | None = None
    """Those offered. None is all."""
    hide: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By layer, the fields that are not offered."""


@dataclass(frozen=True)
class Grant:
    """A scope that has been checked against the surface."""

    owner: str | None
    hidden: Hidden
    access: Access

    @property
    def audience(self) -> str | None:
        """The same for all callers who see the same rows."""
        if not (self.access.rows or self.access.settings):
            return None
        return json.dumps([self.access.rows, self.access.settings], sort_keys=True)


def grant(scope: object, surface: Surface) -> Grant:
    """Raises on anything doubtful, since a misspelt name would hide nothing."""
    if not isinstance(scope, Scope):
        raise TypeError(f"`scope` must return a geocontract.Scope, not {type(scope).__name__}")
    layers = surface.layers
    rows = {
        layer: {column: _values(given, column) for column, given in scope.rows[layer].items()}
        for layer in _known(scope.rows, layers, "layer")
    }
    settings = {name: _text(given, name) for name, given in scope.settings.items()}
    unnamed = frozenset(
        name
        for name, layer in (layers.items() if rows and scope.layers is None else ())
        if name not in rows and not (layer.located_by and layer.located_by.layer in rows)
    )
    hidden = Hidden(
        tools=_others(scope.tools, [*surface.tools, MAP_TOOL], "tool"),
        layers=_others(scope.layers, layers, "layer") | unnamed,
        fields=frozenset(
            (layer, name)
            for layer in _known(scope.hide, layers, "layer")
            for name in _known(scope.hide[layer], layers[layer].fields, f"field of {layer} called")
        ),
        unnamed=unnamed,
        filtered=frozenset(layer for layer in rows if rows[layer]),
        pinned=frozenset(
            (layer, column) for layer in rows for column, of in rows[layer].items() if len(of) < 2
        ),
        has_settings=bool(settings),
    )
    owner = None if scope.owner is None else str(scope.owner)
    return Grant(owner, hidden, Access(rows, settings))


def _known(names: Iterable[str], known: Collection[str], noun: str) -> list[str]:
    if isinstance(names, str):
        raise TypeError(f"the scope gives the text `{names}` where it needs a list of names")
    for name in (listed := list(names)):
        if name not in known:
            raise LookupError(
                f"there is no {noun} `{name}`; {wording.suggestion(str(name), known)}"
            )
    return listed


def _others(names: Iterable[str] | None, known: Collection[str], noun: str) -> frozenset[str]:
    return frozenset(() if names is None else set(known) - set(_known(names, known, noun)))


def _values(given: Any, column: str) -> list[str]:
    is_list = isinstance(given, list | tuple | set | frozenset)
    return sorted({_text(each, column) for each in (given if is_list else [given])})


def _text(given: Any, name: str) -> str:
    """Values compare as keys do, so 7 finds a 7 that is stored as text."""
    given = given.value if isinstance(given, Enum) else given
    # None is what a user with no tenant would give, and it must not stand for everyone.
    if given is None or (isinstance(given, Iterable) and not isinstance(given, str)):
        raise TypeError(f"the scope gives {type(given).__name__} as a value of `{name}`")
    if isinstance(given, bool):
        return str(given).lower()
    return str(int(given) if isinstance(given, float) and given.is_integer() else given)
