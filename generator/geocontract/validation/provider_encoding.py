"""A provider's own way to write an argument, and the way back to the canonical one."""

import json
from dataclasses import dataclass, replace
from typing import Any

from geocontract.contract.parameters import Parameter
from geocontract.validation import mismatches, parts


def number_as_text(value: Any) -> str:
    """Generated packages hold this spelling, so unlike prose it may never change."""
    return str(int(value) if value == int(value) else value)


def as_pairs(mapping: Parameter) -> Parameter:
    """A map as an array of keys and values, for a dialect whose objects must list their keys."""
    assert mapping.items
    members = (Parameter(name="key", type="string"), replace(mapping.items, name="value"))
    pair = Parameter(name=mapping.name, type="object", parameters=members)
    return replace(mapping, type="array", items=pair)


def _from_pairs(pairs: list[Any]) -> Any:
    """The map that `pairs` spell, or else `pairs`, which the validator will refuse."""
    well_formed = all(
        isinstance(pair, dict) and pair.keys() == {"key", "value"} and isinstance(pair["key"], str)
        for pair in pairs
    )
    mapping = {pair["key"]: pair["value"] for pair in pairs} if well_formed else {}
    return mapping if len(mapping) == len(pairs) else pairs


@dataclass(frozen=True, kw_only=True)
class Spelling:
    null_for_omitted: bool = False
    """Every key is sent, and null stands for one that was left out."""
    enums_as_text: bool = False
    """Numbers of an enumeration are declared, and may be sent, as text."""
    maps_as_pairs: bool = False
    """A map is declared, and may be sent, as an array of `{key, value}`."""

    def encode(self, expected: Parameter, value: Any) -> Any:
        expected = parts.form(expected, value)
        if not isinstance(value, list | dict):
            return number_as_text(value) if value is not None and self.is_text(expected) else value
        value = parts.mapped(expected, value, lambda _, member, item: self.encode(member, item))
        if expected.type == "map" and self.maps_as_pairs:
            return [{"key": key, "value": item} for key, item in value.items()]
        if expected.type == "object":
            return {
                n: value.get(n) for n in expected.members if n in value or self.null_for_omitted
            }
        return value

    def decode(self, expected: Parameter, value: Any) -> Any:
        """A copy of `value` in canonical spelling. Whatever is wrong with it stays wrong."""
        if (parsed := mismatches.unstringified(expected, value)) is not None:
            # It stays a string, for `decode_stringified` to parse or the validator to refuse.
            decoded = self.decode(expected, parsed)
            return value if decoded == parsed else json.dumps(decoded, ensure_ascii=False)
        if expected.any_of:
            return self._decode_union(expected, value)
        if isinstance(value, str) and self.is_text(expected):
            return next((v for v in expected.enum if number_as_text(v) == value), value)
        if isinstance(value, list) and expected.type == "map" and self.maps_as_pairs:
            value = _from_pairs(value)
        if isinstance(value, dict) and self.null_for_omitted:
            optional = {member.name for member in expected.parameters if not member.required}
            value = {k: item for k, item in value.items() if item is not None or k not in optional}
        return parts.mapped(expected, value, lambda _, member, item: self.decode(member, item))

    def _decode_union(self, union: Parameter, value: Any) -> Any:
        for option in union.options:
            if mismatches.fits(option, decoded := self.decode(option, value)):
                return decoded
        closest = mismatches.closest_option(union, value)
        return self.decode(closest, value) if closest else value

    def is_text(self, expected: Parameter) -> bool:
        numeric = expected.type in ("integer", "number")
        return self.enums_as_text and numeric and bool(expected.values)
