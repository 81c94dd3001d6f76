"""A provider's own way to write an argument, and the way back to the canonical one."""

import json
from dataclasses import dataclass
from typing import Any

from geocontract.contract.parameters import Parameter
from geocontract.validation import mismatches


def number_as_text(value: Any) -> str:
    """Generated packages hold this spelling, so unlike prose it may never change."""
    return str(int(value) if value == int(value) else value)


@dataclass(frozen=True, kw_only=True)
class Spelling:
    null_for_omitted: bool = False
    """Every key is sent, and null stands for one that was left out."""
    enums_as_text: bool = False
    """Numbers of an enumeration are declared, and may be sent, as text."""

    def encode(self, expected: Parameter, value: Any) -> Any:
        expected = expected.branch_for(value) or expected
        if expected.items:
            return [self.encode(expected.items, item) for item in value]
        if expected.type == "object":
            return {
                name: self.encode(member, value[name]) if name in value else None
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
        expected = expected.branch_for(value) or expected
        if expected.items and isinstance(value, list):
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

    def is_text(self, expected: Parameter) -> bool:
        numeric = expected.type in ("integer", "number")
        return self.enums_as_text and numeric and bool(expected.values)

    def _omits(self, member: Parameter | None, value: Any) -> bool:
        optional = member is not None and not member.required
        return self.null_for_omitted and optional and value is None
