"""A `TypedDict` for each tool's answer, from the same JSON Schema that MCP hosts get."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from geocontract.contract.surface import Surface
from geocontract.declarations.answer_schemas import FEATURE, by_status
from geocontract.emit import identifiers
from geocontract.emit.schema import Schema

_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_IMPORTED = {"Any", "Literal", "NotRequired", "TypeAlias", "TypedDict", "None", "True", "False"}


@dataclass
class AnswerTypes:
    """Each definition is the source of an alias, or for a `TypedDict` that of each key's type."""

    surface: Surface
    definitions: dict[str, str | dict[str, str]] = field(default_factory=dict)
    by_tool: dict[str, str] = field(default_factory=dict)
    stem: str = ""
    """Of the tool in hand. It goes before a name that another definition has."""

    def define(self, wanted: str, definition: str | dict[str, str]) -> str:
        """The name under which it is defined. An equal one is defined only once."""
        others = {name for name, known in self.definitions.items() if known != definition}
        if wanted in others and not wanted.startswith(self.stem):
            wanted = self.stem + wanted
        name = identifiers.unused(wanted, others | _IMPORTED)
        self.definitions[name] = definition
        return name

    def annotation(self, schema: Schema, name: str) -> str:
        name = schema.get("title", name)
        if "anyOf" in schema:
            options = (self.annotation(option, name) for option in schema["anyOf"])
            return " | ".join(dict.fromkeys(options))
        if (values := schema.get("enum")) and not any(isinstance(v, float) for v in values):
            return f"Literal[{', '.join(map(repr, values))}]"
        kinds = [schema["type"]] if isinstance(schema.get("type"), str) else schema.get("type", ())
        return " | ".join(self._of_kind(kind, schema, name) for kind in kinds) or "Any"

    def _of_kind(self, kind: str, schema: Schema, name: str) -> str:
        if kind == "array":
            return f"list[{self.annotation(schema['items'], f'{name}Item')}]"
        if kind != "object":
            return _SCALARS[kind]
        others = schema.get("additionalProperties")
        if isinstance(others, dict):
            return f"dict[str, {self.annotation(others, f'{name}Item')}]"
        if others or "properties" not in schema:
            return "dict[str, Any]"
        keys = {}
        for key, member in schema["properties"].items():
            typed = self.annotation(member, name.removesuffix("Ok") + identifiers.pascal(key))
            # Which keys a built-in row has follows from the call, so a caller need not test.
            is_optional = others is False and key not in schema["required"]
            keys[key] = f"NotRequired[{typed}]" if is_optional else typed
        fields = self._fields() if schema.get("title") == FEATURE and others is None else {}
        return self.define(name, keys | {key: fields[key] for key in fields if key not in keys})

    def _fields(self) -> dict[str, str]:
        types: dict[str, list[str]] = {}
        for layer in self.surface.layers.values():
            for name, each in layer.fields.items():
                types.setdefault(name, []).append(_SCALARS.get(each.type, "str"))
        return {name: " | ".join([*dict.fromkeys(found), "None"]) for name, found in types.items()}


def build(surface: Surface, bodies: Mapping[str, Schema]) -> AnswerTypes:
    """`bodies` has, by tool, the schema of each key that is particular to its answers."""
    types = AnswerTypes(surface)
    for tool, body in bodies.items():
        stem, answers = identifiers.pascal(tool), by_status(body)
        types.stem = stem
        names = {"ok": f"{stem}Ok", "rejected": "Rejected", "failed": "Failed"}
        union = " | ".join(types.annotation(answers[status], names[status]) for status in names)
        result = surface.tools[tool].returns and types.annotation(body["result"], f"{stem}Result")
        if result and result != f"{stem}Result":
            types.define(f"{stem}Result", result)
        types.by_tool[tool] = types.define(f"{stem}Answer", union)
    return types
