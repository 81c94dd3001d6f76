"""Pydantic models, written by datamodel-code-generator from schemas shaped for it."""

import inspect
import json
import re
import warnings
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any

from datamodel_code_generator import (
    DataModelType,
    InputFileType,
    LiteralType,
    PythonVersion,
    generate,
)
from pydantic import BaseModel

from geocontract.contract.parameters import REFERENCE, Parameter
from geocontract.contract.surface import Surface, Tool
from geocontract.emit import identifiers
from geocontract.emit.check_tables import Tables
from geocontract.emit.describe import Describer
from geocontract.emit.schema import Schema, constraints
from geocontract.validation import arguments, check_tables, checker, fields, formats
from geocontract.validation.checker import Check

_RESERVED = {
    *map(formats.type_name, formats.FORMATS),
    *("Annotated", "Any", "Arguments", "ConfigDict", "Field", "Literal", "TypeAlias"),
    *("None", "True", "False", "Checked", "BY_TOOL"),
}
_UNNAMED = "InnerTypeAlias"
# The parts of the built-in tools, by the name that their place in a call would give them.
_BUILT_IN = {
    "Layer": "LayerName",
    "LeftLayer": "LayerName",
    "RightLayer": "LayerName",
    "Field": "FieldName",
    "WhereItem": "Condition",
    "ConditionField": "FieldName",
    "ConditionOp": "Operator",
    "ConditionPart": "NumericDatePart",
    "ConditionValue": "Operand",
    "OrderByField": "FieldName",
    "OrderByDirection": "SortDirection",
    "Direction": "CompassDirection",
    "Rule": "MeasureRule",
    "GroupBy": "GroupableField",
    "MergeBy": "GroupableField",
    "MetricField": "MeasurableField",
    "FigureField": "NumericField",
}


class Models:
    """Every class and alias is named here, since invented names would be unreadable."""

    def __init__(self, surface: Surface, describers: Mapping[str, Describer]) -> None:
        self.tables = Tables(fields.catalogue(surface))
        self.names: dict[int, str] = {}
        """By the identity of its declaration, the name of each object and enumeration."""
        self.checks: dict[str, str] = {}
        """By the name of a class, that of its table of checks."""
        self._schemas: dict[str, Schema] = {}
        inside = (each for tool in surface.tools.values() for each in tool.arguments.parts)
        self._authors = {identifiers.pascal(each.type_name) for each in inside if each.type_name}
        self.classes: dict[str, str] = {}
        """The name of each tool's model."""
        for tool in surface.tools.values():
            self._tool, self._describer = tool, describers[tool.name]
            self.classes[tool.name] = self._arguments(tool, surface)
        self._source = _classes(self._schemas) if self.classes else ""

    def load(self) -> dict[str, type[BaseModel]]:
        """Run the source, so that examples meet the very classes that users will get."""
        module = ModuleType("models")
        exec(self._source, module.__dict__)  # noqa: S102
        return {tool: getattr(module, name) for tool, name in self.classes.items()}

    @property
    def source(self) -> str:
        """With each class's checks, and importing nothing of geocontract."""
        source = self._source
        for name, table in self.checks.items():
            bases = f"Checked, checks=checks.{table}, catalogue=checks.CATALOGUE"
            source = source.replace(f"\nclass {name}(Arguments)", f"\nclass {name}({bases})")
        imports = f"from . import checks\nfrom {arguments.__name__} import Arguments, Checked\n"
        by_tool = "".join(f"{tool!r}: {name}," for tool, name in self.classes.items())
        return _local(f"{imports}{source}\n\nBY_TOOL: dict[str, type[Arguments]] = {{{by_tool}}}")

    def _arguments(self, tool: Tool, surface: Surface) -> str:
        stem = identifiers.pascal(tool.name)
        # The built-in tools share their parts, so those are named without the tool.
        schema = self._object(tool.arguments, "" if tool.operation else stem)
        schema["description"] = f"The arguments of {tool.name}."
        if tool.operation:
            checks = check_tables.of_tool(tool, surface)
        else:
            checks = check_tables.of_object(tool.arguments)
        return self._class(f"{stem}Arguments", schema, tool.arguments, checks, stem)

    def _class(
        self, wanted: str, schema: Schema, parent: Parameter, checks: list[Check], title: str
    ) -> str:
        table = self.tables.define(title, checks) if checks else ""
        # Two classes that differ only in their checks must stay two.
        name = self.names[id(parent)] = self._define(wanted, schema | {"$comment": table}, parent)
        self.checks |= {name: table} if table else {}
        return name

    def _define(self, wanted: str, schema: Schema, parameter: Parameter | None = None) -> str:
        """The name under which `schema` is defined. An equal one is defined only once."""
        taken = {name for name, known in self._schemas.items() if known != schema} | _RESERVED
        taken |= set() if parameter and parameter.type_name else self._authors
        stem = identifiers.pascal(self._tool.name)
        if parameter and wanted in taken and not wanted.startswith(stem):
            wanted = stem + wanted
        name = identifiers.unused(wanted, taken)
        self._schemas[name] = schema
        return name

    def _object(self, parameter: Parameter, stem: str) -> Schema:
        return {
            "type": "object",
            "properties": {m.name: self._field(m, stem) for m in parameter.parameters},
            "required": [m.name for m in parameter.parameters if m.required],
        }

    def _field(self, parameter: Parameter, stem: str) -> Schema:
        schema = self._type(parameter, stem + identifiers.pascal(parameter.name))
        if parameter.nullable and parameter.omitted is not None:
            schema[arguments.KEEPS_NULL] = True
        if description := self._describer.parameter(parameter):
            schema["description"] = description
        return schema if parameter.default is None else schema | {"default": parameter.default}

    def _type(self, parameter: Parameter, name: str) -> Schema:
        """`name` is what its place in the call would call it."""
        given = "BBox" if parameter.role == "bbox" else None
        given = _BUILT_IN.get(name) if self._tool.operation else given
        given = identifiers.pascal(parameter.type_name) if parameter.type_name else given
        schema = self._form(parameter, given or name)
        if given and "$ref" not in schema and (parameter.type_name or parameter.any_of):
            schema = _ref(self._define(given, schema, parameter))
        is_nullable = parameter.nullable and parameter.type != "any"
        return {"anyOf": [self._inner(schema), {"type": "null"}]} if is_nullable else schema

    def _form(self, parameter: Parameter, name: str) -> Schema:
        if parameter.type == "any":
            return {}
        if parameter.values:
            return self._enumeration(parameter, name)
        if parameter.type == "object":
            schema = self._object(parameter, name)
            checks = check_tables.of_object(parameter)
            return _ref(self._class(name, schema, parameter, checks, name))
        if parameter.type == "geometry":
            branches = [self._branch(parameter, tag) for tag in parameter.branches]
            # With a discriminator one wrong number is one error, not one for each branch.
            return {"oneOf": branches, "discriminator": {"propertyName": "type"}}
        if parameter.any_of:
            return {"anyOf": list(self._options(parameter, name))}
        schema = {"type": parameter.type, **constraints(parameter)}
        schema.pop("default", None)
        if text_format := schema.pop("format", None):
            schema["customTypePath"] = f"{formats.__name__}.{formats.type_name(text_format)}"
        if inner := parameter.items:
            items = self._inner(self._type(inner, identifiers.item_of(name)))
            is_map = parameter.type == "map"
            schema |= (
                {"type": "object", "additionalProperties": items} if is_map else {"items": items}
            )
        return schema

    def _enumeration(self, parameter: Parameter, name: str) -> Schema:
        """One list of values has one name, unless the author gave it another. A tag has none."""
        schema: Schema = {"type": parameter.type, "enum": parameter.enum}
        is_fractional = any(isinstance(value, float) for value in parameter.enum)
        is_named = is_fractional or parameter.type_name or self._tool.operation
        if len(parameter.values) == 1 and not is_named:
            return schema
        if not (parameter.type_name or self._tool.operation):
            # Other tools may come to share it, so it is named without this one.
            short = name.removeprefix(identifiers.pascal(self._tool.name))
            name = short if short[:1].isalpha() else name
        if is_fractional:
            schema = {"type": "number", "$comment": ", ".join(map(repr, parameter.enum))}
        equal = (known for known, other in self._schemas.items() if other == schema)
        known = None if parameter.type_name else next(equal, None)
        self.names[id(parameter)] = known or self._define(name, schema, parameter)
        return _ref(self.names[id(parameter)])

    def _options(self, union: Parameter, name: str) -> Iterator[Schema]:
        if self._tool.operation:
            yield {"type": "integer"}  # Ahead of float, so that a large integer keeps its digits.
        # Pydantic takes true for a listed 1, so a boolean option goes ahead of those.
        lists_integers = any(option.type == "integer" and option.values for option in union.any_of)
        for option in sorted(union.any_of, key=lambda o: lists_integers and o.type != "boolean"):
            tags = (str(each.enum[0]) for each in option.parameters if len(each.values) == 1)
            tag = "".join(re.findall(r"[A-Za-z0-9_]", next(tags, "")))
            yield self._inner(self._type(option, name + identifiers.pascal(tag)))

    def _inner(self, schema: Schema) -> Schema:
        """The generator drops constraints inside another type, unless they have a name."""
        if schema.keys() <= {"type", "$ref"}:
            return schema
        return _ref(self._define(_UNNAMED, schema))

    def _branch(self, geometry: Parameter, tag: str) -> Schema:
        branch, checks = geometry.branches[tag], check_tables.of_branch(geometry, tag)
        members = {member.name: self._nested(member) for member in branch.parameters}
        schema = {"type": "object", "properties": members, "required": [*members]}
        return _ref(self._class(tag, schema, branch, checks, tag if tag == REFERENCE else "Shape"))

    def _nested(self, parameter: Parameter) -> Schema:
        if parameter.name == "epsg":
            return self._enumeration(parameter, "Epsg")
        schema = {"type": parameter.type, **constraints(parameter)}
        if inner := parameter.items:
            items = self._nested(inner)
            schema["items"] = (
                _ref(self._define(inner.name.title(), items, inner)) if inner.items else items
            )
        return schema


def support() -> dict[str, str]:
    """The source of each module that the models import, by the name of its copy."""
    return {
        f"_{module.__name__.rpartition('.')[2]}.py": _local(inspect.getsource(module))
        for module in (arguments, checker, formats)
    }


def _local(source: str) -> str:
    return re.sub(r"(?m)^from geocontract\.validation\.", "from ._", source)


def _ref(name: str) -> dict[str, Any]:
    return {"$ref": f"#/$defs/{name}"}


def _classes(schemas: dict[str, Schema]) -> str:
    # It warns of a bad default in its own terms. The spec's error says so, with a position.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        source = generate(
            json.dumps({"$defs": schemas}),
            input_file_type=InputFileType.JsonSchema,
            output_model_type=DataModelType.PydanticV2BaseModel,
            target_python_version=PythonVersion.PY_311,
            base_class=f"{arguments.__name__}.Arguments",
            custom_file_header="#",
            disable_future_imports=True,
            enum_field_as_literal=LiteralType.All,
            field_constraints=True,
            field_extra_keys={arguments.KEEPS_NULL},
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

    unnamed: dict[str, str] = {}
    keys = {key for schema in schemas.values() for key in schema.get("properties", ())}

    def plain_alias(found: re.Match[str]) -> str:
        fractions = schemas.get(found[1], {}).get("$comment")
        meaning = f"Annotated[float, one_of({fractions})]" if fractions else found[2]
        # Inside a class, a field such as `list` would hide the type of that name.
        if found[1].startswith(_UNNAMED) and keys.isdisjoint(re.findall(r"(\w+)\b(?!=)", meaning)):
            unnamed[found[1]] = meaning
        return "" if found[1] in unnamed else f"{found[1]}: TypeAlias = {meaning}"

    source = re.sub(r'(?m)^(\w+) = TypeAliasType\("\w+", (.*)\)$', plain_alias, source)
    for name, meaning in reversed(unnamed.items()):  # The outermost first.
        source = meaning.join(re.split(rf"\b{name}\b", source))
    imports = f"from typing import Annotated, TypeAlias\nfrom {arguments.__name__} import one_of"
    return imports + source.removeprefix("#").rstrip()
