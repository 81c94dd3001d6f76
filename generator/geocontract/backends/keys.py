"""The keys of a located table and of its layer, in the form in which they are compared."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from geocontract.contract.layers import LOOSELY, LocatedBy

_BETWEEN_PARTS = "\x1f"


def compared(parts: Sequence[pa.Array], by: LocatedBy) -> pa.Array:
    """From the text of each column of a key, on either side. Null where a part is blank."""
    if by.digits and len(parts) == len(by.digits):
        widths = zip(parts, by.digits, strict=True)
        parts = [_joined([pc.utf8_lpad(filled(part), n, "0") for part, n in widths], "")]
    return _joined([_respelt(part, by) for part in parts], _BETWEEN_PARTS)


def filled(text: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(text, ""), None, text)


def _respelt(text: pa.Array, by: LocatedBy) -> pa.Array:
    if not by.ignore and by.match == "exact":
        return filled(text)
    encoded = text.dictionary_encode()
    text = encoded.dictionary
    if by.ignore:
        text = pc.replace_substring_regex(text, by.ignore, "")
    if by.match == "loose":
        text = pc.utf8_lower(pc.utf8_normalize(text, "NFD"))
        for pattern, replacement in LOOSELY:
            text = pc.replace_substring_regex(text, pattern, replacement)
    return filled(text).take(encoded.indices)


def _joined(parts: list[pa.Array], between: str) -> pa.Array:
    if len(parts) == 1:
        return parts[0]
    return pc.binary_join_element_wise(*parts, pa.scalar(between, parts[0].type))
