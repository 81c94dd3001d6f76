"""Seeded values for a JSON Schema: most are valid, and the rest miss by a little."""

import jsonschema

from geocontract.validation.formats import FORMATS
from mutations import ODD

TEXTS = ["abc", "a", "ab1", "c-1", "file_a", "A b", "abc\n", "\U0001f600\U0001f600", "é"]
NEAR_FORMATS = {
    "date": ["2024-02-29", "2023-02-29", "2024-3-15"],
    "date-time": ["2024-03-15t09:30:00.5+02:00", "2024-03-15T24:00:00Z", "2024-03-15T09:30:00"],
    "time": ["23:59:59-01:30", "09:60:00Z", "09:30:00+24:00"],
    "duration": ["P1W", "P", "P1DT"],
    "email": ["a+b@c.de", "a@b", "a..b@c.de"],
    "hostname": ["a", "-a.com"],
    "ipv4": ["256.1.1.1", "01.1.1.1"],
    "ipv6": ["::", "1:::2", "::ffff:1.2.3.4"],
    "uri": ["tel:+44", "/path", "a:b c"],
    "uuid": ["3F2A9C1E-7B4D-0E8A-0C6F-1D5B8E7A4C3B", "3f2a9c1e"],
}


def judge(schema):
    """`jsonschema`, with formats as the product defines them, and `$` as ECMA-262 does."""
    formats = jsonschema.FormatChecker([])
    for name, known in FORMATS.items():
        formats.checks(name)(lambda v, known=known: not isinstance(v, str) or known.accepts(v))
    draft = jsonschema.Draft202012Validator

    def pattern(validator, source, value, schema):
        ended = source[:-1] + r"\Z" if source.endswith("$") else source
        return draft.VALIDATORS["pattern"](validator, ended, value, schema)

    extended = jsonschema.validators.extend(draft, {"pattern": pattern})
    return extended(schema, format_checker=formats).is_valid


def around(schema, rng, count):
    return [_near(schema, schema, rng, rng.choice([0, 0.03, 0.2])) for _ in range(count)]


def _near(schema, root, rng, slip):
    def inner(part):
        return _near(part, root, rng, slip)

    def size(low, high):
        low = schema.get(low, 0)
        high = schema.get(high, low + 2)
        outside = [max(low - 1, 0), high + 1] if rng.random() < slip else []
        return rng.choice([n for n in outside or (low, low + 1, high) if n <= 300] or [low])

    if not isinstance(schema, dict) or rng.random() < slip / 2:
        return rng.choice(ODD)
    if "$ref" in schema:
        target = root
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        return inner(target) if rng.random() < 0.9 else None
    if "allOf" in schema:
        parts = [inner(part) for part in schema["allOf"]]
        objects = all(isinstance(part, dict) for part in parts)
        return {k: v for part in parts for k, v in part.items()} if objects else rng.choice(parts)
    if (options := schema.get("anyOf") or schema.get("oneOf")) and "properties" not in schema:
        beside = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf")}
        return inner(beside | rng.choice(options))
    if "const" in schema or "enum" in schema:
        return rng.choice(schema.get("enum") or [schema["const"]])
    kind = schema.get("type", "object" if "properties" in schema else None)
    match rng.choice(kind) if isinstance(kind, list) else kind:
        case "object":
            members, required = schema.get("properties", {}), schema.get("required", ())
            value = {
                name: inner(members.get(name, True))
                for name in dict.fromkeys([*members, *required])
                if rng.random() < (1 - slip / 2 if name in required else 0.5)
            }
            if not members or rng.random() < slip:
                more = size("minProperties", "maxProperties")
                others = schema.get("additionalProperties", True)
                value |= {f"k{n}": inner(others) for n in range(more if others or slip else 0)}
            return value
        case "array":
            return [inner(schema.get("items", True)) for _ in range(size("minItems", "maxItems"))]
        case "string" if (known := schema.get("format")) in FORMATS:
            return rng.choice(NEAR_FORMATS[known]) if rng.random() < slip else FORMATS[known].sample
        case "string" if "pattern" in schema:
            return rng.choice(TEXTS)
        case "string":
            return rng.choice("a\U0001f600") * size("minLength", "maxLength")
        case "integer" | "number":
            ends = [v for k, v in schema.items() if k.lower().endswith(("minimum", "maximum"))]
            step = rng.choice([-1, 0.5, 1]) if rng.random() < slip else 0
            return rng.choice([*ends, sum(ends) // 2] if ends else [0, 7]) + step
        case "boolean":
            return rng.random() < 0.5
        case "null":
            return None
    return rng.choice(ODD)
