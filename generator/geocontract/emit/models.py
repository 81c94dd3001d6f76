"""Pydantic models, written by datamodel-code-generator from schemas shaped for it."""

import json
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from datamodel_code_generator import (
    DataModelType,
    InputFileType,
    LiteralType,
    PythonVersion,
    generate,
)

from geocontract import models as runtime
from geocontract.contract.parameters import Parameter
from geocontract.contract.surface import Surface
from geocontract.emit import identifiers
from geocontract.emit.describe import Describer
from geocontract.emit.schema import Schema, constraints
from geocontract.validation import formats
from geocontract.validation.arguments import FRACTIONS, KEEPS_NULL, Arguments

_IMPORTED = {
    *runtime.__all__,
    "Annotated",
    "Any",
    "ConfigDict",
    "Field",
    "Literal",
    "TypeAliasType",
}


@dataclass(frozen=True)
class Models:
    source: str
    classes: dict[str, str]
    """The name of each tool's model."""

    def load(self) -> dict[str, type[Arguments]]:
        """Run the source, so that examples meet the very validator that users will get."""
        module = ModuleType("models")
        exec(self.source, module.__dict__)  # noqa: S102
        return {tool: getattr(module, name) for tool, name in self.classes.items()}


def build(surface: Surface, describers: Mapping[str, Describer]) -> Models:
    definitions = _Definitions()
    classes = {}
    for tool in surface.tools.values():
        stem = identifiers.pascal(tool.name)
        # The built-in tools share their parts, so those are named without the tool.
        schema = definitions.object(
            tool.arguments, "" if tool.operation else stem, describers[tool.name]
        )
        schema["description"] = f"The arguments of {tool.name}."
        classes[tool.name] = definitions.name(f"{stem}Arguments", schema)
    if not classes:
        return Models("", {})
    # It warns of a bad default in its own terms. The spec's error says so, with a position.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        source = generate(
            json.dumps({"$defs": definitions.schemas}),
            input_file_type=InputFileType.JsonSchema,
            output_model_type=DataModelType.PydanticV2BaseModel,
            target_python_version=PythonVersion.PY_311,
            base_class=f"{runtime.__name__}.{Arguments.__name__}",
            custom_file_header="#",
            disable_future_imports=True,
            enum_field_as_literal=LiteralType.All,
            field_constraints=True,
            field_extra_keys={FRACTIONS, KEEPS_NULL},
            formatters=[],
            skip_root_model=True,
            strict_nullable=True,
            use_annotated=True,
            use_schema_description=True,
            use_single_line_docstring=True,
            use_type_alias=True,
        )
    assert isinstance(source, str)
    # A format's alias is ordinary text to Pydantic, so the models need not allow arbitrary types.
    source = re.sub(
        r" +model_config = ConfigDict\(\s+arbitrary_types_allowed=True,\s+\)\n", "", source
    )
    return Models(source.removeprefix("#").strip(), classes)


class _Definitions:
    """Every class and alias is named here, since invented names would be unreadable."""

    def __init__(self) -> None:
        self.schemas: dict[str, Schema] = {}

    def name(self, wanted: str, schema: Schema) -> str:
        """The name under which `schema` is defined. An equal one is defined only once."""
        others = {name for name, known in self.schemas.items() if known != schema}
        name = identifiers.unused(wanted, others | _IMPORTED)
        self.schemas[name] = schema
        return name

    def object(self, parameter: Parameter, stem: str, describer: Describer) -> Schema:
        return {
            "type": "object",
            "properties": {m.name: self._field(m, stem, describer) for m in parameter.parameters},
            "required": [m.name for m in parameter.parameters if m.required],
        }

    def _field(self, parameter: Parameter, stem: str, describer: Describer) -> Schema:
        schema = self._type(parameter, stem + identifiers.pascal(parameter.name), describer)
        leaf = parameter
        while leaf.items:
            leaf = leaf.items
        if _is_fractional(leaf):
            schema[FRACTIONS] = leaf.enum
        if parameter.nullable and parameter.omitted is not None:
            schema[KEEPS_NULL] = True
        if description := describer.parameter(parameter):
            schema["description"] = description
        return schema if parameter.default is None else schema | {"default": parameter.default}

    def _type(self, parameter: Parameter, name: str, describer: Describer) -> Schema:
        if parameter.type_name or parameter.role == "bbox":
            name = identifiers.pascal(parameter.type_name or "BBox")
        schema = self._form(parameter, name, describer)
        is_nullable = parameter.nullable and parameter.type != "any"
        if parameter.type_name or is_nullable:
            schema = self._aliased(name if parameter.type_name else f"{name}Value", schema)
        return {"anyOf": [schema, {"type": "null"}]} if is_nullable else schema

    def _form(self, parameter: Parameter, name: str, describer: Describer) -> Schema:
        if parameter.type == "any":
            return {}
        if parameter.type == "object":
            return self._ref(name, self.object(parameter, name, describer))
        if parameter.type == "geometry":
            branches = [self._branch(branch) for branch in parameter.branches.values()]
            # With a discriminator one wrong number is one error, not one for each branch.
            return {"oneOf": branches, "discriminator": {"propertyName": "type"}}
        if parameter.any_of:
            return {"anyOf": list(self._options(parameter, name, describer))}
        schema: Schema = {"type": parameter.type, **constraints(parameter)}
        schema.pop("default", None)
        if _is_fractional(parameter):
            del schema["enum"]
        if text_format := schema.pop("format", None):
            schema["customTypePath"] = f"{runtime.__name__}.{formats.type_name(text_format)}"
        if parameter.items:
            inner = f"{name}Item"
            items = self._aliased(inner, self._type(parameter.items, inner, describer))
            is_map = parameter.type == "map"
            schema |= (
                {"type": "object", "additionalProperties": items} if is_map else {"items": items}
            )
        return schema

    def _options(self, union: Parameter, name: str, describer: Describer) -> Iterator[Schema]:
        is_shared = describer.tool.operation is not None
        if is_shared:
            yield {"type": "integer"}  # Ahead of float, so that a large integer keeps its digits.
        # Pydantic takes true for a listed 1, so a boolean option goes ahead of those.
        lists_integers = any(option.type == "integer" and option.values for option in union.any_of)
        for option in sorted(union.any_of, key=lambda o: lists_integers and o.type != "boolean"):
            inner = name + identifiers.pascal(option.role or option.type)
            if is_shared:
                inner = "Text" if option.type == "string" else "Values"
            yield self._aliased(inner, self._type(option, inner, describer))

    def _aliased(self, name: str, schema: Schema) -> Schema:
        """Constraints inside another type are kept only if they have a name."""
        return schema if schema.keys() <= {"type", "$ref"} else self._ref(name, schema)

    def _branch(self, branch: Parameter) -> Schema:
        schema: Schema = {"type": "object", "properties": {}, "required": []}
        for member in branch.parameters:
            schema["properties"][member.name] = self._nested(member)
            schema["required"].append(member.name)
        return self._ref(branch.name, schema)

    def _nested(self, parameter: Parameter) -> Schema:
        schema = {"type": parameter.type, **constraints(parameter)}
        if inner := parameter.items:
            items = self._nested(inner)
            schema["items"] = self._ref(inner.name.title(), items) if inner.items else items
        return schema

    def _ref(self, wanted: str, schema: Schema) -> dict[str, Any]:
        return {"$ref": f"#/$defs/{self.name(wanted, schema)}"}


def _is_fractional(parameter: Parameter) -> bool:
    return any(isinstance(value, float) for value in parameter.enum)
