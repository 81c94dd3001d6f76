"""A schema that is imported and generated again accepts the same calls, but for closed objects."""

import json
import random

import pytest

import instances
import support
from geocontract.from_tools import draft

pytestmark = pytest.mark.slow

NAMES = ["a", "b", "limit", "offset", "radius", "camelCase", "from", "x-y", "_id", "json", "2d"]
CLOSED = "unevaluatedProperties"


def random_schema(rng, definitions, depth=0):
    """Objects are closed by `CLOSED`, which holds across `allOf` and `$ref`."""

    def inner():
        return random_schema(rng, definitions, depth + 1)

    def some(**keywords):
        return {key: value for key, value in keywords.items() if rng.random() < 0.4}

    def members():
        names = rng.sample(NAMES, rng.randint(1, 3))
        required = [name for name in names if rng.random() < 0.5]
        return {"type": "object", "properties": {n: inner() for n in names}, "required": required}

    def referred():
        target = inner()
        definitions[name := f"d{len(definitions)}"] = target
        return {"$ref": f"#/$defs/{name}"}

    def number():
        bounds = some(minimum=0, maximum=9.5, exclusiveMinimum=rng.choice([-1, 0, 0.5]))
        return {"type": rng.choice(["integer", "number"]), **bounds, **some(exclusiveMaximum=9)}

    def text():
        pattern = rng.choice(["^[a-z]+$", "b", r"^c-\d+$"])
        return {"type": "string", **some(minLength=2, maxLength=4, pattern=pattern)}

    def tagged(tag):
        properties = {"kind": {"const": tag}, "a": inner()}
        return {"type": "object", "properties": properties, "required": ["kind"], CLOSED: False}

    scalars = [
        number,
        text,
        dict,
        lambda: {"type": "boolean"},
        lambda: {"type": "string", "format": rng.choice([*instances.NEAR_FORMATS, "binary"])},
        lambda: {"enum": rng.sample(["a", "1", 1, 2.5, None, "null", ""], rng.randint(2, 4))},
        lambda: {"const": rng.choice(["a", 7])},
        lambda: text() | {"enum": ["abc", "a", "c-1", "b" * 9]},
        lambda: number() | {"type": rng.sample(["string", "integer", "number", "null"], 2)},
        lambda: {"allOf": [number(), number()]},
        lambda: {"type": "object"},
    ]
    compounds = [
        referred,
        lambda: members() | {CLOSED: False},
        lambda: {"allOf": [members(), members()], CLOSED: False},
        lambda: {"type": "array", "items": inner(), **some(minItems=1, maxItems=3)},
        lambda: {"type": "object", "additionalProperties": inner(), **some(maxProperties=2)},
        lambda: {"anyOf": [inner(), {"type": "null"}]},
        lambda: {"anyOf": [inner(), inner()]},
        lambda: {"anyOf": [{"not": {}}, inner()]},
        lambda: {"oneOf": [inner(), inner()]},
        lambda: {"oneOf": [tagged("x"), tagged("y")]},
    ]
    if not depth:
        return members() | {CLOSED: False, "$defs": definitions}
    schema = rng.choice(scalars if depth > 2 or rng.random() < 0.5 else compounds)()
    odd = rng.choice([None, 1, "abc", True, []])
    return schema | some(default=odd, description="Up to 10, as in {id} or {{id}}.")


def opened(schema):
    if isinstance(schema, dict):
        return {key: opened(inner) for key, inner in schema.items() if key != CLOSED}
    return list(map(opened, schema)) if isinstance(schema, list) else schema


@pytest.mark.parametrize("seed", range(4))
def test_the_same_calls_are_accepted(tmp_path, seed):
    rng = random.Random(seed)
    closed = {f"t{n}": random_schema(rng, {}) for n in range(40)}
    tools = [{"name": name, "inputSchema": opened(schema)} for name, schema in closed.items()]
    (tmp_path / "tools.json").write_text(json.dumps(tools))
    spec = draft.draft(tmp_path / "tools.json")
    toolset = support.load(support.generate(spec.text(), tmp_path / "generated"))

    exact = [n for n, tool in spec.tools.items() if not any(d.losses for _, d in tool.walk())]
    assert len(exact) >= 28, spec.warnings
    verdicts = []
    for name in exact:
        again = json.loads((tmp_path / f"generated/schemas/{name}.json").read_bytes())
        judges = [instances.judge(s) for s in (closed[name], opened(closed[name]), again)]
        for call in instances.around(closed[name], rng, 100) + instances.around(again, rng, 50):
            when_closed, when_open, by_new_schema = (judge(call) for judge in judges)
            accepted = not support.faults(toolset, name, json.dumps(call))
            assert accepted == by_new_schema == when_closed, (name, closed[name], call)
            assert when_open or not accepted, (name, closed[name], call)
            verdicts.append(accepted)
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


JUNK = [
    None,
    True,
    False,
    0,
    -1,
    1.5,
    2**53 + 1,
    10**400,
    1e300,
    float("nan"),
    "",
    "#",
    "(",
    "\ud800",
]
JUNK += ["object", "array", "integer", "string", "null", "date", "{a}", "<<", "a\n b", "^x{3}$"]
KEYWORDS = [
    "type",
    "properties",
    "required",
    "items",
    "prefixItems",
    "anyOf",
    "oneOf",
    "allOf",
    "not",
    "enum",
    "const",
    "$ref",
    "default",
    "description",
    "example",
    "examples",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "minItems",
    "maxItems",
    "minLength",
    "maxLength",
    "pattern",
    "format",
    "nullable",
    "additionalProperties",
    "patternProperties",
    "minProperties",
    "title",
]


def junk(rng, depth):
    def anything():
        forms = [rng.choice(JUNK), rng.sample(JUNK, 2)]
        if depth:
            inner = junk(rng, depth - 1)
            forms += [inner, [inner, junk(rng, depth - 1)], {str(rng.choice(JUNK)): inner}]
        return rng.choice(forms)

    kind = {"type": rng.choice(["object", "array", "integer", "number", "string"])}
    return kind | {keyword: anything() for keyword in rng.sample(KEYWORDS, rng.randint(0, 4))}


@pytest.mark.parametrize("seed", range(2))
def test_whatever_a_schema_holds_its_tool_generates_or_is_named(tmp_path, seed):
    rng = random.Random(seed)
    tools = [
        {
            "name": f"t{n}",
            "inputSchema": {"properties": {"a": junk(rng, 2)}, "required": ["a"][: n % 2]},
            "outputSchema": junk(rng, 1),
        }
        for n in range(60)
    ]
    (tmp_path / "tools.json").write_text(json.dumps(tools))
    spec = draft.draft(tmp_path / "tools.json")
    files = support.files_of(spec.text())
    for name in (tool["name"] for tool in tools):
        assert f"schemas/{name}.json" in files or f"the tool `{name}`" in "".join(spec.warnings)
