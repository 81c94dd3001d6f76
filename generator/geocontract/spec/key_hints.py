"""What authors bring from JSON Schema and from GIS tools, and what a spec says instead."""

from collections.abc import Collection

from geocontract.contract import wording
from geocontract.spec import document
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.findings import Findings
from geocontract.validation.formats import FORMATS

# Maps a foreign key to our candidates. The first that is valid in the section is suggested.
_KEYS = {
    "minimum": ("min",),
    "maximum": ("max",),
    "minLength": ("min_length",),
    "maxLength": ("max_length",),
    "minItems": ("min_items",),
    "maxItems": ("max_items",),
    "exclusiveMinimum": ("exclusive_min",),
    "exclusiveMaximum": ("exclusive_max",),
    **dict.fromkeys(["anyOf", "oneOf", "any_of"], ("one_of",)),
    **dict.fromkeys(["$defs", "definitions"], ("types",)),
    **dict.fromkeys(["outputSchema", "output_schema"], ("returns",)),
    "enum": ("values",),
    "properties": ("parameters", "fields"),
    **dict.fromkeys(["crs", "srs", "srid"], ("epsg", "frames")),
    **dict.fromkeys(["bbox", "bounds"], ("extent",)),
}
_NEEDLESS = {
    **dict.fromkeys(
        ["required", "optional"],
        "a parameter is required unless it has a `default` or says what happens when `omitted`",
    ),
    "additionalProperties": "objects are closed, and `type: map` takes keys of any name",
}
_TYPES = {
    **dict.fromkeys(["str", "text"], "string"),
    **dict.fromkeys(["float", "double"], "number"),
    "int": "integer",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}


def key_meant(key: str, keys: Collection[str]) -> str | None:
    return next((ours for ours in _KEYS.get(key, ()) if ours in keys), None)


def why_needless(key: str, keys: Collection[str]) -> str | None:
    """Why a tool or parameter, which has these `keys`, can do without `key`."""
    return _NEEDLESS.get(key) if "parameters" in keys else None


def unquote(value: object) -> str | None:
    """What to tell an author who put quotes around a number, `true` or `false`."""
    if isinstance(value, str) and isinstance(document.scalar(value), int | float):
        return f'the quotes make `"{value}"` text, so remove them'
    return None


def report_type(written: str, known: list[str], at: KeyPath, findings: Findings) -> None:
    if findings.lost(written, ("types",)):
        findings.drop(at)
    else:
        fix = type_hint(written, known) or wording.suggestion(written, known)
        message = f"`{wording.echo(written)}` is not allowed for `type`; {fix}"
        findings.report(at, "bad-value", message)


def type_hint(written: str, types: Collection[str]) -> str | None:
    if _TYPES.get(written) in types:
        return f"did you mean `{_TYPES[written]}`?"
    text_format = "date-time" if written in ("datetime", "timestamp") else written
    if text_format in FORMATS and "object" in types:
        return f"write `type: string` with `format: {text_format}`"
    return None
