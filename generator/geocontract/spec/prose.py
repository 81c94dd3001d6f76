"""The author's own words: placeholders to fill, and numbers that should have been placeholders."""

import re
from collections.abc import Iterator, Mapping

from geocontract import units, wording
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.scope import Scope
from geocontract.surface import Parameter

_PLACEHOLDER = re.compile(r"(?<!\{)\{([A-Za-z][\w-]*(?:\.[\w-]+)*)\}(?!\})", re.ASCII)
_FACTS = ("min", "max", "default", "min_length", "max_length", "min_items", "max_items")

_STANDARD = re.compile(
    r"\b(ISO|IEC|RFC|BCP|IEEE|ANSI|ECMA|EPSG|ESRI|SRID|WGS|NAD|NAVD|GRS|ETRS|OSGB|GDA|UTF|UCS|SHA"
    r"|AES|HTTP|TLS|OAuth|OGC|CRS|FIPS|EN|BS|DIN|PEP|UTM zone|UTM)[ :/-]?\d[\d.:-]*\w*"
)
_QUANTITY = re.compile(r"\W*+(\d+(?:[.,_]\d+)*(?:e\d+)?)(\w*)")
_SUFFIXES = {"", "k", "x", *units.WORDS}


def typed_numbers(text: str) -> Iterator[str]:
    """Free-standing numbers, but not the digits of an identifier or of a standard's name."""
    # Only the start of a word can be a quantity: 50, (50), 50-100, 500m, max=50.
    for word in re.split(r"[\s=<>\u2014]", _STANDARD.sub("", _PLACEHOLDER.sub("", text))):
        if (found := _QUANTITY.match(word)) and found[2].lower() in _SUFFIXES:
            yield found[1]


def forbid_numbers(text: str, path: KeyPath, scope: Scope) -> None:
    for number in typed_numbers(text):
        message = (
            f"the number {wording.echo(number)} will drift; bounds are worded for you, so drop it "
            "or write a placeholder such as `{limit.max}` or `{a_constant}`"
        )
        scope.findings.report(path, "typed-number", message, usable=True)


def fill(
    text: str, path: KeyPath, scope: Scope, parameters: Mapping[str, Parameter] | None = None
) -> str:
    """`text` with its placeholders filled. `parameters` are those of the tool, by path."""
    if "{" not in text:
        return text.strip()
    values = _placeholders(scope, parameters or {})

    def replace(found: re.Match[str]) -> str:
        name = found[1]
        head = name.partition(".")[0]
        if name in values:
            if head in scope.bounds and head not in (parameters or {}):
                scope.bound(head)
            return values[name]
        sections = [("constants",), ("bounds",), (*path[:2], "parameters")]
        if not any(scope.findings.damaged((*section, head)) for section in sections):
            name = name.removeprefix("tools.")
            if head == "tools":
                scope.findings.known(name, scope.tool_names, ("tools",), path, "tool")
            else:
                scope.findings.known(name, values, ("constants",), path, "placeholder")
        return found[0]

    return _PLACEHOLDER.sub(replace, text).strip()


def _placeholders(scope: Scope, parameters: Mapping[str, Parameter]) -> dict[str, str]:
    values = {name: wording.number(value) for name, value in scope.spec.constants.items()}
    for name, owner in {**scope.bounds, **parameters}.items():
        for fact in _FACTS:
            if (value := getattr(owner, fact, None)) is not None:
                values[f"{name}.{fact}"] = wording.literal(value)
    return values | {f"tools.{name}": name for name in scope.tool_names}
