"""What one provider accepts: the record that lies beside its template."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from geocontract.package import Messages, Provider
from geocontract.validation.provider_encoding import Spelling

Keyword = Literal[
    "additionalProperties",
    "default",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "maximum",
    "maxItems",
    "maxLength",
    "minimum",
    "minItems",
    "minLength",
    "pattern",
]
Risk = Literal[
    "properties",
    "object_levels",
    "schema_bytes",
    "length",
    "unanchored_patterns",
    "total_max_items",
    "total_enum_bytes",
    "instructions",
]


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Limits(_Record):
    """Published limits. The first three count over a whole request, the rest over one tool."""

    tools: int | None = None
    optional_parameters: int | None = None
    unions: int | None = None
    levels: int | None = None
    properties: int | None = None
    enum_values: int | None = None
    name_and_enum_characters: int | None = None
    long_enum_values: int | None = None
    long_enum_characters: int | None = None


class _Demands(_Record):
    """The keys that only `lint` reads. Most concern schemas that the generator never writes."""

    with_strict: str | None = None
    """The record that holds instead for a tool that says `strict: true`."""
    without_strict: str | None = None
    tool_name: str = "[A-Za-z0-9_-]{1,64}"
    property_name: str | None = None
    longest_description: int | None = None
    refuses: tuple[str, ...] = ()
    refuses_at_root: tuple[str, ...] = ()
    refuses_drops: bool = False
    """What the dialect drops is refused, and not merely ignored."""
    refuses_beside_unions: tuple[str, ...] = ()
    refuses_recursion: bool = False
    compiles: bool = False
    """Schemas become a grammar, so objects must be closed, and formats and patterns simple."""
    bare_refs: bool = False
    needs_description: bool = False
    needs_root_properties: bool = False
    needs_items: bool = False
    needs_scalar_enums: bool = False
    needs_types: bool = False
    needs_object_output: bool = False
    risks: dict[Risk, tuple[int, str]] = {}
    """Limits that are only reported, each with what happens past it."""


class Dialect(_Demands):
    """The defaults describe a provider that takes all of JSON Schema."""

    messages: Messages | None = None
    drops: tuple[Keyword, ...] = ()
    """Keywords to leave out. What they said is put in words."""
    drops_at_root: tuple[Keyword, ...] = ()
    drops_formats: tuple[str, ...] = ()
    drops_patterns: str | None = None
    """A regular expression that finds what the provider cannot compile in a pattern."""
    largest_min_items: int | None = None
    largest_bound: int | None = None
    null_for_omitted: bool = False
    enums_as_text: bool = False
    maps_as_pairs: bool = False
    upper_case_types: bool = False
    bare_unions: bool = False
    """Nothing may stand beside `anyOf`, so its description goes into the first branch."""
    flattens: bool = False
    """Nested schemas may be lost on the way, so each parameter's description covers them."""
    takes_examples: bool = False
    limits: Limits = Limits()

    @property
    def spelling(self) -> Spelling:
        return Spelling(
            null_for_omitted=self.null_for_omitted,
            enums_as_text=self.enums_as_text,
            maps_as_pairs=self.maps_as_pairs,
        )

    @property
    def unenforced(self) -> "Dialect":
        """For a tool that is emitted without `strict`: every keyword, in the same spelling."""
        return Dialect(null_for_omitted=self.null_for_omitted, takes_examples=self.takes_examples)

    @property
    def provider(self) -> Provider:
        return Provider(messages=self.messages, spelling=self.spelling)


CANONICAL = Dialect()
