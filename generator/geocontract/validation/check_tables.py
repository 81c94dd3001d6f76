"""Each check that needs no data and no geometry library, written once, as data.

`checker` runs them, in the runtime and in the generated models, as zod does too.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from geocontract.contract import figures
from geocontract.contract.figures import OF_FEATURES, STATS, WITH_REF
from geocontract.contract.parameters import COMPARISONS, REFERENCE, Parameter
from geocontract.contract.surface import Surface, Tool
from geocontract.validation import fields, rules
from geocontract.validation.checker import (
    ITSELF,
    MESSAGES,
    TEXT_OPS,
    Box,
    Check,
    Each,
    EachValue,
    FieldName,
    First,
    Forbid,
    Inside,
    LayerName,
    Operand,
    Ref,
    Require,
    Shape,
    Test,
    passes,
)

NO_DIRECTION = "The rows of {} have no position of their own, so no direction. Leave this out."

_JSON_TYPES = {"geometry": "object", "map": "object"}
_NO_POSITION = MESSAGES["table"]
_NO_SUM = Forbid(
    "field",
    when={"stat": ["sum"], "field": "not additive"},
    message="{field} does not add up, so its sum means nothing. Ask for its mean, median, min or "
    "max, or for the sum of a count.",
)


def _unlisted(key: str, when: dict[str, Any], message: str) -> Forbid:
    return Forbid(key, when=when, code="not_in_enum", message=message)


def _spatial(key: str) -> list[Check]:
    return [LayerName(key), _unlisted(key, {key: "table"}, _NO_POSITION.replace("layer", key, 1))]


def _hour_of(key: str, field: str) -> Forbid:
    message = f"{{{field}}} is a date, with no hour. Give another part."
    return _unlisted(key, {key: ["hour"], field: "date"}, message)


_CONDITION = [
    FieldName("field", of="layer"),
    _unlisted(
        "op",
        {"op": TEXT_OPS, "field": "not string"},
        "{field} is not text. Give an op that compares whole values, such as eq or in.",
    ),
    _unlisted(
        "op",
        {"op": [*COMPARISONS], "field": "boolean"},
        "{field} is true or false. Give eq, ne, in, not_in or is_null.",
    ),
    Forbid(
        "part",
        when={"field": "not temporal"},
        message="Only a date has parts, and {field} is none. The dates are: {layer.temporal}.",
    ),
    Forbid("part", when={"op": ["is_null"]}, message="This must be left out when op is is_null."),
    _hour_of("part", "field"),
    Operand("value", parts=figures.NUMERIC_PARTS),
]
_SELECTION: list[Check] = [Each("where", _CONDITION), Ref("among_ref", narrows="layer")]
_LISTING: list[Check] = [
    *_SELECTION,
    Inside("order_by", [FieldName("field", of="layer")]),
    Each("fields", [FieldName(ITSELF, of="layer")]),
]
_QUERY = [
    *_spatial("layer"),
    *_LISTING,
    Inside("region", [Ref("ref", is_place=True)]),
    Forbid("direction", when={"layer": "located"}, message=NO_DIRECTION.format("{layer}")),
    Forbid(
        "offset",
        when={"predicate": ["nearest"], "order_by": True, "offset": {"gt": 0}},
        message="With nearest, order_by orders the features found. Leave offset out; raise limit.",
    ),
]
_RELATE: list[Check] = [
    *_spatial("left_layer"),
    *_spatial("right_layer"),
    Ref("left_among_ref", narrows="left_layer"),
    Ref("right_among_ref", narrows="right_layer"),
]
_METRIC = [
    FieldName("field", when={"stat": figures.COMBINING}, of="layer", that="numeric"),
    FieldName("field", when={"stat": ["min", "max"]}, of="layer", that="measurable"),
    _NO_SUM,
]
_NO_DATE = "This needs a date to group by. The dates are: {layer.temporal}."
_SUMMARISE = [
    LayerName("layer"),
    *_SELECTION,
    FieldName("group_by", of="layer", that="groupable"),
    Forbid("date_part", when={"group_by": False}, message=_NO_DATE),
    Forbid("date_part", when={"group_by": "not temporal"}, message=_NO_DATE),
    _hour_of("date_part", "group_by"),
    Each("metrics", _METRIC),
    Forbid("per_ref", when={"layer": "table"}, message=f"{_NO_POSITION} Use group_by."),
    Ref("per_ref", is_place=True),
    Forbid(
        "whole",
        when={"whole": [True], "per_ref": False},
        message="Only a zone cuts features. Give per_ref, or leave this out.",
    ),
    Forbid(
        "keep",
        when={"group_by": False, "per_ref": False},
        message="This keeps groups, and the call makes none. Group the features, or leave it out.",
    ),
    First("metrics", [FieldName("field", of="layer")], when={"keep": True}),
    Forbid(
        "keep",
        when={"field": "temporal"},
        message="This compares a number, and the first metric is a date. Put a number first.",
    ),
]
_DESCRIBE = [
    Require("layer", when={"field": True}, message="This is required with field."),
    LayerName("layer"),
    FieldName("field", of="layer"),
]


def _by_stat(key: str, required: Iterable[str], optional: Iterable[str] = ()) -> Iterator[Check]:
    """The stats of a figure that must have a key, and those that may."""
    if required := list(required):
        yield Require(key, when={"stat": required}, message="This stat needs it.")
    unused = [stat for stat in figures.FIGURES if stat not in (*required, *optional)]
    yield Forbid(key, when={"stat": unused}, message="This stat does not use it. Leave it out.")


def _figure(radius: str) -> list[Check]:
    uncut = "This predicate takes each feature whole already. Leave this out."
    return [
        _unlisted("stat", {"stat": WITH_REF, "layer": "table"}, f"{_NO_POSITION} Give own."),
        _unlisted(
            "stat",
            {"stat": ["covered"], "layer": "point"},
            "The points of {layer} have no area or length. Give count or distance.",
        ),
        *_by_stat("ref", WITH_REF),
        *_by_stat("field", ("own", *STATS)),
        *_by_stat("predicate", (), OF_FEATURES),
        *_by_stat(radius, (), WITH_REF),
        *_by_stat("whole", (), OF_FEATURES),
        Forbid("whole", when={"predicate": ["nearest"]}, message=uncut),
        Forbid("whole", when={"predicate": ["within", "centre"], radius: False}, message=uncut),
        Ref("ref", is_place=True),
        Forbid(
            "ref",
            when={"stat": OF_FEATURES, "ref": "region"},
            code="unknown_ref",
            message="A saved region has no features to count or total. Give a layer or a "
            "result_ref.",
        ),
        Require(
            radius,
            when={"stat": ["covered"], "ref": "not polygon"},
            message="This is required when stat is covered and ref is not polygons.",
        ),
        FieldName("field", when={"stat": ["own"]}, of="layer", that="numeric"),
        FieldName("field", when={"stat": STATS}, of="ref", that="numeric"),
        _NO_SUM,
        Forbid(
            "field",
            when={"stat": ["own"], "merge_by": True, "field": "not mergeable"},
            message="{field} does not add up and has no weight, so it cannot be merged. Leave "
            "merge_by out, or ask a summary for its mean or median by that field.",
        ),
    ]


def _rank(radius: str) -> list[Check]:
    no_ratio = "This multiplies a ratio. Leave it out unless combine is ratio."
    return [
        LayerName("layer"),
        *_SELECTION,
        FieldName("merge_by", of="layer", that="groupable"),
        Each("figures", _figure(radius)),
        Require("combine", when={"figures": {"gt": 1}}, message="Two figures need it."),
        Forbid("combine", when={"figures": {"lt": 2}}, message="This needs two figures."),
        Forbid("scale", when={"combine": False}, message=no_ratio),
        Forbid("scale", when={"combine": ["difference"]}, message=no_ratio),
    ]


def of_tool(tool: Tool, surface: Surface) -> list[Check]:
    """The rules of a tool, and if it is built in, those of its checks that a call could fail."""
    by_operation: dict[str | None, list[Check]] = {
        "find": [LayerName("layer"), *_LISTING],
        "query": _QUERY,
        "measure": [Ref("from_ref", is_place=True), Ref("to_ref", is_place=True)],
        "relate": _RELATE,
        "summarise": _SUMMARISE,
        "rank": _rank(surface.units.radius_name),
        "describe": _DESCRIBE,
    }
    built_in = by_operation.get(tool.operation, [])
    offered = tool.arguments.members["layer"].enum if "layer" in tool.arguments.members else []
    layers = offered if tool.operation and len(offered) < len(surface.layers) else ()
    catalogue = fields.catalogue(surface)
    entries = [*catalogue.layers.values(), *catalogue.regions.values()]
    described = [e.traits for e in entries] + [f.traits for e in entries for f in e.fields.values()]
    traits = set(" ".join(described).split())
    return [*rules.checks(tool.arguments), *_reachable(built_in, tool.arguments, layers, traits)]


def _reachable(
    checks: Iterable[Check], parent: Parameter, layers: Any, traits: set[str]
) -> Iterator[Check]:
    """Without those of a parameter that is omitted, or of a value or trait that cannot occur."""
    members = (parent.branches.get(REFERENCE) or parent).members

    def can_hold(key: str, test: Test) -> bool:
        if isinstance(test, str):
            return test in traits or test.startswith("not ")
        listed = members[key].enum if key in members else ()
        return isinstance(test, bool) or not listed or any(passes(each, test) for each in listed)

    for check in checks:
        is_offered = check.key in (ITSELF, *members) or isinstance(check, Require)
        if not is_offered or not all(can_hold(*each) for each in check.when.items()):
            continue
        if isinstance(check, Inside):
            member = parent.members[check.key]
            inner = list(_reachable(check.checks, member.items or member, layers, traits))
            if inner:
                yield replace(check, checks=inner)
        else:
            yield replace(check, layers=layers) if isinstance(check, FieldName) else check


def of_ref(parameter: Parameter, key: str = ITSELF) -> list[Ref]:
    """The check of text that is a ref, or of the `ref` of a region."""
    if parameter.geometries:
        return [Ref(key, is_place=True, many=parameter.many)]
    if not (options := [option for option in parameter.options if option.role == "ref"]):
        return []
    layers = [option.layer for option in options if option.layer]
    is_limited = len(layers) == len(options)
    texts = [_text(each) for each in parameter.options if each.type == "string" and not each.role]
    many = any(option.many for option in options)
    return [Ref(key, layers=layers if is_limited else (), many=many, or_text=texts or ())]


def _text(option: Parameter) -> dict[str, Any]:
    lengths = {"minLength": option.min_length, "maxLength": option.max_length}
    others = {"enum": option.enum or None, "pattern": option.pattern, "format": option.format}
    return {word: value for word, value in (lengths | others).items() if value is not None}


def of_object(parent: Parameter) -> list[Check]:
    """The checks of an object's model. The runtime walks to each part itself, and knows more."""
    inside = (check for each in parent.parameters for check in _of_refs(each, each.name))
    return [*rules.checks(parent), *inside, *([Box(ITSELF)] if parent.role == "bbox" else [])]


def of_branch(geometry: Parameter, tag: str) -> list[Check]:
    """The checks of the model of one type of geometry."""
    from geocontract.geo import crs  # Loads pyproj.

    if tag == REFERENCE:
        return [Ref("ref", is_place=True)]
    degrees = list(filter(crs.is_geographic, geometry.frames))
    return [Shape(ITSELF, max_vertices=geometry.max_vertices, in_degrees=degrees)]


def _of_refs(parameter: Parameter, key: str) -> Iterator[Check]:
    """Those that lie at a key, short of objects, which have models of their own."""
    if not parameter.geometries:
        yield from of_ref(parameter, key)
    kinds = [_JSON_TYPES.get(option.type, option.type) for option in parameter.options]
    for option, kind in zip(parameter.options, kinds, strict=True):
        # Where options are of one kind, only their whole schemas could say which a value is.
        if kinds.count(kind) > 1 or "any" in kinds:
            continue
        if option.items and (inner := list(_of_refs(option.items, ITSELF))):
            yield Each(key, inner) if kind == "array" else EachValue(key, inner)
        elif REFERENCE in option.geometries and not option.many:
            yield Inside(key, of_ref(option, "ref"))
