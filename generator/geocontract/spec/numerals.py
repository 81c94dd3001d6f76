"""Tells a quantity in English text from the digits of an identifier or of a standard's name."""

import re
from collections.abc import Iterator

from geocontract.contract import units

# The number after one of these is a quantity, however it is attached: Max:50, Top-10, LIMIT 5.
_LEADS = (
    r"(?i:max|min|maximum|minimum|limit|default|top|bottom|first|last|next|nearest|best|most|least"
    r"|to|under|over|above|below|within|about|approx|only|not|than|every|range|size|count|total"
    r"|radius|distance|length|timeout|usd|eur|gbp)"
)
_ATTACHED = re.compile(rf"(?<![\w-])((?:(?i:up|at)-)?{_LEADS})[-:.#(\[~]+(?=\d)")
_LABEL = re.compile(r"(?<![\w-])([A-Z][a-z]+):(?=\d)")
_VERSION = r"\d[\d.:-]*+"
_STANDARD = re.compile(
    r"\b(ISO|IEC|RFC|BCP|IEEE|ANSI|ECMA|EPSG|ESRI|SRID|WGS|NAD|NAVD|GRS|ETRS|OSGB|GDA|UTF|UCS|SHA"
    r"|AES|HTTP|TLS|OAuth|OGC|CRS|FIPS|EN|BS|DIN|PEP|UTM [Zz]one|UTM|JSON Schema|[Dd]raft|Unicode"
    r"|Code|EAN|UPC|GTIN|ISBN|OpenAPI|YAML|XML|HTML|PDF|SQL|WCAG|WMS|WFS|GML|KML|GPX|SemVer|Base"
    rf"|Latin|NAICS|NUTS|ICD|MIME|SSL|IPv|Python|Java)[ :/-]?{_VERSION}\w*"
)
# No list holds every standard. Inside a sentence, a capital marks a name: "a Bluetooth 5 beacon".
_NAMED = re.compile(rf"(?<=[\w,] )(?!{_LEADS} )[A-Z][A-Za-z]+ {_VERSION}(?![\w%]|,\d)(?= ?(\w*))")
_QUANTITY = re.compile(r"\W*+(\d+(?:[.,_]\d+)*(?:e\d+)?)(\w*)")
_SUFFIXES = {"", "k", "x", *units.WORDS}


def free_standing(text: str) -> Iterator[str]:
    text = _STANDARD.sub("", _ATTACHED.sub(r"\1 ", text))
    text = _LABEL.sub(r"\1 ", _NAMED.sub(_unless_counting, text))
    # Only the start of a word can be a quantity: 50, (50), 50-100, 500m, max=50.
    for word in re.split(r"[\s=<>\u2014]", text):
        if (found := _QUANTITY.match(word)) and found[2].lower() in _SUFFIXES:
            yield found[1]


def _unless_counting(found: re.Match[str]) -> str:
    """A plural or a unit after the number gives it away, as in "call the API 3 times"."""
    after = found[1]
    counts = re.fullmatch(r"[a-z]{2,}[^su]s", after) or (after in units.WORDS and after != "in")
    return found[0] if counts else ""
