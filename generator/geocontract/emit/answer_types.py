"""A named type for each tool's answer, from the same JSON Schema that MCP hosts get."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from geocontract.contract.layers import Layer
from geocontract.contract.surface import Surface, Tool
from geocontract.declarations import answer_schemas
from geocontract.declarations.answer_schemas import FEATURE, by_status
from geocontract.emit import identifiers
from geocontract.emit.schema import Schema
from geocontract.emit.templates import source


@dataclass(frozen=True, kw_only=True)
class Language:
    scalars: Mapping[str, str]
    anything: str
    array: str
    map: str
    literal: Callable[[list[object]], str | None]
    reserved: Collection[str]


PYTHON = Language(
    scalars={
        "string": "str",
        "integer": "int",
        "number": "float",
        "boolean": "bool",
        "null": "None",
    },
    anything="Any",
    array="list[{}]",
    map="dict[str, {}]",
    literal=lambda values: None if float in map(type, values) else f"Literal{values!r}",
    reserved={"Any", "Literal", "NotRequired", "TypeAlias", "TypedDict", "None", "True", "False"},
)
TYPESCRIPT = Language(
    scalars={"integer": "number"} | {k: k for k in ("string", "number", "boolean", "null")},
    anything="unknown",
    array="Array<{}>",
    map="Record<string, {}>",
    literal=lambda values: " | ".join(map(source, values)),
    reserved={"Array", "Record", "Promise", "Map", "ToolName", "Arguments", "Answers", "Call"}
    | {"Send", "Check", "Entry", "Test", "TextSchema", "Path", "Scope"},
)


@dataclass(frozen=True)
class Key:
    type: str
    is_required: bool = True
    is_implied: bool = False
    """Not every built-in row has it, but a caller knows from its call, and so need not test."""


@dataclass
class AnswerTypes:
    """Each definition is the source of an alias, or the keys of a record."""

    surface: Surface
    language: Language
    reserved: Collection[str] = ()
    definitions: dict[str, str | dict[str, Key]] = field(default_factory=dict)
    _stem: str = ""
    _tool: Tool = field(init=False)

    def define(self, wanted: str, definition: str | dict[str, Key]) -> str:
        """The name under which it is defined. An equal one is defined only once."""
        taken = {name for name, known in self.definitions.items() if known != definition}
        taken |= {*self.language.reserved, *self.reserved}
        if wanted in taken and not wanted.startswith(self._stem):
            wanted = self._stem + wanted
        name = identifiers.unused(wanted, taken)
        self.definitions[name] = definition
        return name

    def add(self, tool: Tool, body: Schema, ok: str) -> list[str]:
        """The type for each status. `body` has the keys that are particular to the tool."""
        self._tool, self._stem, answers = tool, identifiers.pascal(tool.name), by_status(body)
        names = {"rejected": "Rejected", "failed": "Failed"}
        others = [self._type(answers[status], name) for status, name in names.items()]
        if tool.returns:
            wanted = f"{self._stem}Result"
            if (result := self._type(body["result"], wanted)) != wanted:
                self.define(wanted, result)
        return [self._record(answers["ok"], ok, self._stem), *others]

    def _type(self, schema: Schema, name: str) -> str:
        name = schema.get("title", name)
        if "anyOf" in schema:
            return " | ".join(dict.fromkeys(self._type(each, name) for each in schema["anyOf"]))
        if literal := schema.get("enum") and self.language.literal(list(schema["enum"])):
            return self.define(name, literal) if "title" in schema else str(literal)
        kinds = [schema["type"]] if isinstance(schema.get("type"), str) else schema.get("type", ())
        return " | ".join(self._of_kind(k, schema, name) for k in kinds) or self.language.anything

    def _of_kind(self, kind: str, schema: Schema, name: str) -> str:
        language, others = self.language, schema.get("additionalProperties")
        if kind == "array":
            return language.array.format(self._type(schema["items"], identifiers.item_of(name)))
        if kind != "object":
            return language.scalars[kind]
        if isinstance(others, dict):
            return language.map.format(self._type(others, identifiers.item_of(name)))
        if (others and self._tool.operation) or "properties" not in schema:
            return language.map.format(language.anything)
        if name == FEATURE and others is None:
            return self._feature(schema)
        return self._record(schema, name, name)

    def _record(self, schema: Schema, name: str, stem: str) -> str:
        is_built_in = "additionalProperties" not in schema
        keys = {}
        for key, member in schema["properties"].items():
            is_required = key in schema["required"]
            typed = self._type(member, stem + identifiers.pascal(key))
            keys[key] = Key(typed, is_required, is_built_in and not is_required)
        return self.define(name, keys)

    def _feature(self, schema: Schema) -> str:
        """A tool in SQL gives features of one layer. A built-in tool gives any of its own."""
        tool, layers = self._tool, self.surface.layers
        if tool.sql:
            name = f"{self._stem}{FEATURE}"
            return self._record(_with_fields(schema, layers[str(tool.sql.layer)]), name, name)
        # One type serves every tool, so it has the keys of a query, which gives the most.
        measured = answer_schemas.query(tool, self.surface)["features"]["items"]
        kinds = []
        for layer in (layers[str(name)] for name in tool.arguments.members["layer"].enum):
            row = _with_fields(measured if layer.is_spatial else answer_schemas.feature({}), layer)
            kinds.append(self._record(row, identifiers.pascal(layer.name) + FEATURE, ""))
        return self.define(FEATURE, " | ".join(kinds))


def _with_fields(row: Schema, layer: Layer) -> Schema:
    fields = {
        name: {"type": ["string" if each.temporal else each.type, "null"]}
        for name, each in layer.fields.items()
        if name not in row["properties"]
    }
    return row | {"properties": row["properties"] | fields, "required": [*row["required"], *fields]}
