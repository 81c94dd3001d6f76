"""Runs the checks that no schema can state: rules, fields, values, refs and shapes.

The checks are data, so the runtime, the generated models and the zod schemas read the same ones.
"""

import operator
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

from geocontract.validation.formats import FORMATS, matches

Path = tuple[str | int, ...]
Test = bool | Sequence[object] | Mapping[str, float] | str
"""Whether a key is sent; the values that it may have; limits on its number, or on its count of
items; or a trait of the layer or field that it names, such as "point" or "not numeric"."""

ITSELF = ""
"""The key of the very object or item that is being checked."""
LIST_OPS = ("in", "not_in")
TEXT_OPS = ("matches", "starts_with")
BIGINT = 2**63 - 1
TEXT_FORMATS = {"date": "date", "datetime": "date-time"}
# Letters that Unicode does not take apart into a plain one and an accent.
PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
MESSAGES = {
    "field": "Not a field of {layer} that can be used here. {advice}",
    "ref": "No such ref. Give a layer ({layers}), a feature's ref from an answer{regions} or the "
    "result_ref of an answer.",
    "place": "No such ref. Give a place's ref from an answer{regions}.",
    "among": "Give the result_ref of an earlier answer about {layer} itself.",
    "other_layer": "Give a ref of {layers}, from an earlier answer.",
    "table": "{layer} is a table with no position, so it has no spatial use.",
    "many": "This takes exactly one feature, not a whole layer. Find it, and give its own ref.",
    "operand": "Give {expected}.",
    "vertices": "Too many vertices: {count}. Give at most {most} positions; simplify the shape.",
    "impossible": "EPSG:{epsg} cannot hold one of these positions. Give [longitude, latitude], "
    "with longitude -180 to 180 and latitude -90 to 90.",
    "open": "A ring is open. Repeat its first position as its last.",
    "jump": "An edge spans more than 180 degrees of longitude. To cross the antimeridian, split "
    "the shape there into parts, one ending at 180 and one starting at -180. To go the long way "
    "round, add a position in between.",
    "box": "South lies north of north. Swap the two.",
}
_COMPARISONS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
_TYPES = {"boolean": (bool,), "integer": (int, float), "number": (int, float)}


@dataclass(frozen=True)
class Field:
    traits: str
    """Its type, then a word for each use that it has."""
    _: KW_ONLY
    values: Sequence[object] = ()


@dataclass(frozen=True)
class Layer:
    traits: str
    fields: Mapping[str, Field] = field(default_factory=dict)

    def having(self, trait: str) -> list[str]:
        return [name for name, f in self.fields.items() if not trait or _has(f.traits, trait)]


@dataclass(frozen=True, kw_only=True)
class Catalogue:
    layers: Mapping[str, Layer] = field(default_factory=dict)
    regions: Mapping[str, Layer] = field(default_factory=dict)
    """Each saved region, as a layer with no fields."""


class Checker:
    """One pass over a call. The first problem of a key stands, and the key is trusted no more."""

    path: Path = ()
    has_doubts = False

    def __init__(self, catalogue: Catalogue, sent: dict[str, Any]) -> None:
        self.catalogue, self.sent = catalogue, sent
        self.named: dict[str, tuple[str, Layer | Field]] = {}
        """By key, the layer or field that it was found to name."""
        self.problems: dict[Path, tuple[str, str]] = {}
        """Each with its code and message."""

    def run(self, checks: Iterable["Check"]) -> None:
        sent = self.sent
        for check in checks:
            key, if_sent, gate, values, is_all = check.due
            if (key in sent) is if_sent or if_sent is None:
                if gate and sent.get(gate) not in values:
                    continue
                if (is_all and not self.has_doubts) or self.holds(check.when, check.defaults):
                    check.run(self)

    def holds(self, when: Mapping[str, Test], defaults: Mapping[str, object]) -> bool:
        for key, test in when.items():
            if isinstance(test, bool):
                held = (key in self.sent or key in self.named) == test
            elif isinstance(test, str):
                held = key in self.named and _has(self.named[key][1].traits, test)
            else:
                held = passes(self.value(key) if key in self.sent else defaults.get(key), test)
            if not held:
                return False
        return True

    def at(self, key: str) -> Path:
        return (*self.path, key) if key else self.path

    def value(self, key: str) -> Any:
        """None unless it was sent and can be trusted."""
        return None if self.has_doubts and self.is_rejected(key) else self.sent.get(key)

    def layer(self, key: str) -> tuple[str, Layer] | None:
        name, found = self.named.get(key, ("", None))
        return (name, found) if isinstance(found, Layer) else None

    def reject(self, key: str, code: str, message: str) -> None:
        self.has_doubts = True
        self.problems.setdefault(self.at(key), (code, message))

    def worded(self, message: str) -> str:
        """`{key}` is the name of what it names, and `{key.trait}` the fields that have a trait."""

        def filled(found: re.Match[str]) -> str:
            if found[2] and (layer := self.layer(found[1])):
                return self.listing(layer[1].having(found[2]))
            return self.named[found[1]][0] if found[1] in self.named else found[0]

        return re.sub(r"\{(\w+)(?:\.(\w+))?\}", filled, message)

    # A runtime knows more than a model does, and overrides the rest.

    def is_rejected(self, key: str) -> bool:
        return self.at(key) in self.problems

    def listing(self, values: Iterable[object]) -> str:
        return ", ".join(map(str, values)) or "none"

    def layer_of_result(self, key: str) -> str | None:
        return None

    def compare(self, key: str, expected: "Expected") -> None:
        if code := expected.problem(self.sent.get(key)):
            words = self.listing(expected.values) if expected.values else expected.words
            self.reject(key, code, MESSAGES["operand"].format(expected=words))


@dataclass(frozen=True)
class Check:
    key: str
    _: KW_ONLY
    when: Mapping[str, Test] = field(default_factory=dict)
    defaults: Mapping[str, object] = field(default_factory=dict)
    """What `when` reads for a key that is left out."""
    if_sent: ClassVar[bool | None] = True
    """Whether it runs when its key is sent, or when that is left out. None for both."""

    @cached_property
    def due(self) -> tuple[str, bool | None, str, Sequence[object], bool]:
        """Enough to settle most checks at a glance: one test of `when`, and whether that is all."""
        for gate, test in self.when.items():
            if isinstance(test, list | tuple) and gate not in self.defaults:
                return self.key, self.if_sent, gate, test, len(self.when) == 1
        return self.key, self.if_sent, "", (), not self.when

    def run(self, call: Checker) -> None:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Forbid(Check):
    code: str = "rule"
    message: str

    def run(self, call: Checker) -> None:
        call.reject(self.key, self.code, call.worded(self.message))


@dataclass(frozen=True, kw_only=True)
class Require(Check):
    message: str
    if_sent = False

    def run(self, call: Checker) -> None:
        call.reject(self.key, "rule", call.worded(self.message))


@dataclass(frozen=True, kw_only=True)
class OneOf(Check):
    others: Sequence[str]
    or_none: bool = False
    message: str
    if_sent = None

    def run(self, call: Checker) -> None:
        count = len(call.sent.keys() & {self.key, *self.others})
        if count > 1 or not (count or self.or_none):
            call.reject(self.key, "rule", self.message)


@dataclass(frozen=True)
class Inside(Check):
    """Checks of one member of an object, which also see what the keys around it name."""

    checks: Sequence[Check]
    tells_around: ClassVar[bool] = False

    def run(self, call: Checker) -> None:
        around = call.sent, call.path, call.named
        for steps, item in self.items(call.value(self.key)):
            path = (*around[1], self.key, *steps) if self.key else (*around[1], *steps)
            members = item if isinstance(item, dict) else {}
            call.sent, call.path = {**members, ITSELF: item}, path
            call.named = around[2] if self.tells_around else {**around[2]}
            call.run(self.checks)
        call.sent, call.path, call.named = around

    def items(self, value: Any) -> list[tuple[Path, Any]]:
        return [((), value)] if type(value) is dict and self.checks[0].key in value else []


@dataclass(frozen=True)
class Each(Inside):
    """Checks of each item of an array."""

    def items(self, value: Any) -> list[tuple[Path, Any]]:
        return [((n,), item) for n, item in enumerate(value)] if type(value) is list else []


@dataclass(frozen=True)
class First(Each):
    """Checks of the first item of an array. What they name, the checks that follow see too."""

    tells_around = True

    def items(self, value: Any) -> list[tuple[Path, Any]]:
        return super().items(value)[:1]


@dataclass(frozen=True)
class EachValue(Inside):
    """Checks of each value of a map."""

    def items(self, value: Any) -> list[tuple[Path, Any]]:
        return [((key,), each) for key, each in value.items()] if type(value) is dict else []


@dataclass(frozen=True)
class LayerName(Check):
    def run(self, call: Checker) -> None:
        if (name := call.value(self.key)) in call.catalogue.layers:
            call.named[self.key] = name, call.catalogue.layers[name]


@dataclass(frozen=True, kw_only=True)
class FieldName(Check):
    of: str
    """The key that names its layer."""
    that: str = ""
    """A trait that it must have."""
    layers: Sequence[str] = ()
    """Those that give up their fields, if not all do."""

    def run(self, call: Checker) -> None:
        if not (layer := call.layer(self.of)):
            return
        name, offered = call.sent[self.key], self.layers or call.catalogue.layers
        found = layer[1].fields.get(name) if isinstance(name, str) and layer[0] in offered else None
        is_usable = found and (not self.that or _has(found.traits, self.that))
        if found and is_usable and call.value(self.key):
            call.named[self.key] = name, found
            return
        usable = layer[1].having(self.that) if layer[0] in offered else []
        advice = f"Give {call.listing(usable)}." if usable else "It has none that can be."
        # Small models often pick the right field and the wrong layer.
        holders = [each for each in offered if name in [*call.catalogue.layers[each].fields]]
        if len(holders) == 1 and not found:
            advice += f" The layer {holders[0]} has it."
        message = MESSAGES["field"].format(layer=layer[0], advice=advice)
        call.reject(self.key, "not_in_enum", message)


@dataclass(frozen=True, kw_only=True)
class Ref(Check):
    """As far as the spec can tell. The layer of a result is known only when the call runs."""

    narrows: str = ""
    """The key of the layer that it must be part of."""
    layers: Sequence[str] = ()
    """Those that it may be of, if not all."""
    is_place: bool = False
    many: bool = True
    or_text: Sequence[Mapping[str, Any]] = ()
    """The JSON Schema of any other text that would do. Only what reads as a ref is then one."""

    def run(self, call: Checker) -> None:
        if not isinstance(text := call.value(self.key), str):
            return
        name, colon, tail = text.partition(":")
        if name == "result" and tail and not (name := call.layer_of_result(self.key) or ""):
            return
        layer = call.catalogue.layers.get(name) if tail or not colon else None
        found = layer or (call.catalogue.regions.get(tail) if name == "region" else None)
        narrowed = call.layer(self.narrows) if self.narrows else None
        is_of_other = self.layers and not (layer and name in self.layers)
        if (is_of_other or not found) and any(_fits(text, each) for each in self.or_text):
            return
        if narrowed and layer is not narrowed[1]:
            problem = MESSAGES["among"].format(layer=narrowed[0])
        elif is_of_other:
            problem = MESSAGES["other_layer"].format(layers=call.listing(self.layers))
        elif not found:
            saved = [f"region:{each}" for each in call.catalogue.regions]
            regions = f", a saved region ({call.listing(saved)})" if saved else ""
            message = MESSAGES["ref" if call.catalogue.layers else "place"]
            problem = message.format(layers=call.listing(call.catalogue.layers), regions=regions)
        elif self.is_place and _has(found.traits, "table"):
            problem = MESSAGES["table"].format(layer=name)
        elif not (self.many or tail):
            problem = MESSAGES["many"]
        else:
            call.named[self.key] = name, found
            return
        call.reject(self.key, "unknown_ref", problem)


class Expected(NamedTuple):
    """What a condition may compare its field with."""

    op: str
    type: str
    values: Sequence[object] = ()
    span: Sequence[float] = (-BIGINT, BIGINT)

    @property
    def words(self) -> str:
        each = FORMATS[TEXT_FORMATS[self.type]].words if self.type in TEXT_FORMATS else ""
        span = "" if self.span[1] == BIGINT else " from {} to {}".format(*self.span)
        each = each or f"a value of type {self.type}{span}"
        return f"an array, each {each}" if self.op in LIST_OPS else each

    def problem(self, value: Any) -> str | None:
        """The code of what is wrong with `value`, if anything is."""
        if self.op not in LIST_OPS:
            return self._problem(value)
        if not isinstance(value, list):
            return "wrong_type"
        return next(filter(None, map(self._problem, value)), None)

    def _problem(self, value: Any) -> str | None:
        is_fraction = self.type == "integer" and type(value) is float and not value.is_integer()
        is_of_type = isinstance(value, _TYPES.get(self.type, str)) and not is_fraction
        if not is_of_type or isinstance(value, bool) != (self.type == "boolean"):
            return "not_in_enum" if self.values and self.op not in TEXT_OPS else "wrong_type"
        if self.values and self.op in TEXT_OPS:
            search = str.startswith if self.op == "starts_with" else operator.contains
            text, codes = folded(str(value)), map(str, self.values)
            return None if any(search(folded(code), text) for code in codes) else "not_in_enum"
        if self.values:
            return None if value in self.values else "not_in_enum"
        if self.type in TEXT_FORMATS:
            return None if FORMATS[TEXT_FORMATS[self.type]].accepts(str(value)) else "bad_format"
        is_outside = self.type == "integer" and not self.span[0] <= int(value) <= self.span[1]
        return "out_of_range" if is_outside else None


@dataclass(frozen=True, kw_only=True)
class Operand(Check):
    """The value of a condition, which must fit its `field`, `op` and `part`."""

    parts: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """The least and greatest number of each part of a date."""
    if_sent = None

    def run(self, call: Checker) -> None:
        found, op, part = call.named.get("field"), call.value("op"), call.value("part")
        if not (found and isinstance(found[1], Field) and op) or ("part" in call.sent and not part):
            return
        if op == "is_null":
            expected = Expected(op, "boolean")
        elif part:
            expected = Expected(op, "integer", span=self.parts[part])
        else:
            expected = Expected(op, found[1].traits.split()[0], found[1].values)
        call.compare(self.key, expected)


@dataclass(frozen=True, kw_only=True)
class Shape(Check):
    """An inline geometry."""

    max_vertices: int | None = None
    in_degrees: Sequence[int]
    """Those of its EPSG codes that are geographic."""

    def run(self, call: Checker) -> None:
        shape = call.sent[self.key]
        if (count := sum(map(len, paths(shape)))) > (self.max_vertices or count):
            message = MESSAGES["vertices"].format(count=count, most=self.max_vertices)
            call.reject(self.key, "bad_length", message)
        elif problem := shape_problem(shape, shape["epsg"] in self.in_degrees):
            call.reject(self.key, "invalid_geometry", problem)


@dataclass(frozen=True)
class Box(Check):
    def run(self, call: Checker) -> None:
        if problem := box_problem(call.sent[self.key]):
            call.reject(self.key, "invalid_geometry", problem)


def box_problem(box: Mapping[str, float]) -> str | None:
    return MESSAGES["box"] if box["south"] > box["north"] else None


def shape_problem(shape: Mapping[str, Any], in_degrees: bool) -> str | None:
    """What is wrong with a geometry, as far as can be seen without a geometry library."""
    for path in paths(shape):
        xs, ys, *_ = zip(*path, strict=False)
        west, east = min(xs), max(xs)
        if in_degrees and (west < -180 or east > 180 or min(ys) < -90 or max(ys) > 90):
            return MESSAGES["impossible"].format(epsg=shape["epsg"])
        if shape["type"].endswith("Polygon") and path[0][:2] != path[-1][:2]:
            return MESSAGES["open"]
        may_jump = in_degrees and east - west > 180 and not shape["type"].endswith("Point")
        if may_jump and any(abs(a - b) > 180 and {a, b} != {-180, 180} for a, b in pairwise(xs)):
            return MESSAGES["jump"]
    return None


def paths(shape: Mapping[str, Any]) -> list[list[list[float]]]:
    """Each line or ring of a geometry, or all its points as one."""
    found = [[shape["coordinates"]]]
    while isinstance(found[0][0][0], list):
        found = [inner for outer in found for inner in outer]
    return found


def passes(value: Any, test: Sequence[object] | Mapping[str, float]) -> bool:
    if not isinstance(test, dict):
        return value in test
    size = len(value) if isinstance(value, list) else value
    return size is not None and all(_COMPARISONS[op](size, limit) for op, limit in test.items())


def folded(text: str) -> str:
    """In lower case, with no accents, and with ligatures and sharp s written out."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text.casefold()))
    return "".join(PLAIN_LETTERS.get(each, each) for each in unicodedata.normalize("NFC", bare))


def _fits(text: str, schema: Mapping[str, Any]) -> bool:
    return (
        text in schema.get("enum", [text])
        and schema.get("minLength", 0) <= len(text) <= schema.get("maxLength", len(text))
        and matches(schema.get("pattern", ""), text)
        and ("format" not in schema or FORMATS[schema["format"]].accepts(text))
    )


@cache
def _has(traits: str, trait: str) -> bool:
    word = trait.removeprefix("not ")
    return (word in traits.split()) == (word == trait)
