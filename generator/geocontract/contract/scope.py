"""What a scope keeps from a caller."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hidden:
    """The parts of a surface that are out of scope. Callers with the same share one view."""

    tools: frozenset[str] = frozenset()
    layers: frozenset[str] = frozenset()
    fields: frozenset[tuple[str, str]] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.tools or self.layers or self.fields)
