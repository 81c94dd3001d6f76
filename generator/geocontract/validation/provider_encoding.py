"""A provider's own way to write an argument, and the way back to the canonical one."""

import json
from dataclasses import dataclass, replace
from typing import Any

from geocontract.contract.parameters import Parameter
from geocontract.validation import mismatches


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
        if value is None:
            return None
        expected = mismatches.closest_option(expected, value) or expected
        expected = expected.branch_for(value) or expected
        if expected.items and expected.type == "map":
            mapping = {key: self.encode(expected.items, item) for key, item in value.items()}
            pairs = [{"key": key, "value": item} for key, item in mapping.items()]
            return pairs if self.maps_as_pairs else mapping
        if expected.items:
            return [self.encode(expected.items, item) for item in value]
        if expected.type == "object":
            return {
                name: self.encode(member, value.get(name))
                for name, member in expected.members.items()
                if name in value or self.null_for_omitted
            }
        return number_as_text(value) if self.is_text(expected) else value

    def decode(self, expected: Parameter, value: Any) -> Any:
        """A copy of `value` in canonical spelling. Whatever is wrong with it stays wrong."""
        if (parsed := mismatches.unstringified(expected, value)) is not None:
            # It stays a string, for `decode_stringified` to parse or the validator to refuse.
            decoded = self.decode(expected, parsed)
            return value if decoded == parsed else json.dumps(decoded, ensure_ascii=False)
        if expected.any_of:
            return self._decode_union(expected, value)
        expected = expected.branch_for(value) or expected
        if expected.type == "map" and self.maps_as_pairs and isinstance(value, list):
            value = _from_pairs(value)
        if expected.items and mismatches.has_type(expected, value):
            if isinstance(value, dict):
                return {key: self.decode(expected.items, item) for key, item in value.items()}
            return [self.decode(expected.items, item) for item in value]
        if expected.type == "object" and isinstance(value, dict):
            members = expected.members
            return {
                name: self.decode(members[name], item) if name in members else item
                for name, item in value.items()
                if not self._omits(members.get(name), item)
            }
        if isinstance(value, str) and self.is_text(expected):
            return next((v for v in expected.enum if number_as_text(v) == value), value)
        return value

    def _decode_union(self, union: Parameter, value: Any) -> Any:
        for option in union.options:
            if mismatches.fits(option, decoded := self.decode(option, value)):
                return decoded
        closest = mismatches.closest_option(union, value)
        return self.decode(closest, value) if closest else value

    def is_text(self, expected: Parameter) -> bool:
        numeric = expected.type in ("integer", "number")
        return self.enums_as_text and numeric and bool(expected.values)

    def _omits(self, member: Parameter | None, value: Any) -> bool:
        optional = member is not None and not member.required
        return self.null_for_omitted and optional and value is None
