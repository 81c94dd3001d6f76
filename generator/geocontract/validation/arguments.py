"""The base of every generated model: strict Pydantic, made to read JSON as JSON Schema does."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator
from pydantic.fields import FieldInfo
from pydantic_core import InitErrorDetails, PydanticCustomError
from typing_extensions import TypeAliasType

FRACTIONS = "one_of"
"""The key under which a field lists fractional values, which `Literal` cannot hold."""
KEEPS_NULL = "keeps_null"
"""The key that marks an optional field for which null is a value."""

_Reader = Callable[[Any], Any]
_FROM_JSON = object()
_EXACT_FLOATS = 2**53


class Arguments(BaseModel):
    """Closed, frozen and strict. None leaves an optional field out, unless that is nullable."""

    model_config = ConfigDict(
        strict=True,
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        protected_namespaces=(),
        validate_by_name=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _read_as_json_schema(cls, sent: Any, info: ValidationInfo) -> Any:
        if not isinstance(sent, dict):
            return sent
        (readers, omittable), read = _readers(cls), {}
        try:
            for key, value in sent.items():
                if value is not None or key not in omittable:
                    read[key] = readers[key](value) if key in readers else value
                elif info.context is _FROM_JSON:
                    raise PydanticCustomError("null", "Input should be left out, not null")
        except PydanticCustomError as error:
            details = InitErrorDetails(type=error, loc=(key,), input=value)
            raise ValidationError.from_exception_data(cls.__name__, [details]) from None
        return read


def from_json(model: type[BaseModel], sent: Any) -> BaseModel:
    """Exactly what the schema accepts: its own names, and null only where that is a value."""
    return model.model_validate(sent, context=_FROM_JSON, by_alias=True, by_name=False)


def to_json(value: Any, *, defaults: bool) -> Any:
    """A model as the call that it stands for."""
    if isinstance(value, BaseModel):
        return {
            field.alias or name: to_json(getattr(value, name), defaults=defaults)
            for name, field in type(value).model_fields.items()
            if name in value.model_fields_set or (defaults and getattr(value, name) is not None)
        }
    if isinstance(value, dict):
        return {key: to_json(item, defaults=defaults) for key, item in value.items()}
    if isinstance(value, list):
        return [item if type(item) is float else to_json(item, defaults=defaults) for item in value]
    return value


@cache
def _readers(model: type[BaseModel]) -> tuple[dict[str, _Reader], set[str]]:
    """By key, what to do to a value before Pydantic sees it; and the keys that None leaves out."""
    fields = {key: f for name, f in model.model_fields.items() for key in (name, f.alias or name)}
    readers = {key: read for key, field in fields.items() if (read := _reader(field))}
    omittable = {k for k, f in fields.items() if f.default is None and KEEPS_NULL not in _marks(f)}
    return readers, omittable


def _marks(field: FieldInfo) -> dict[str, Any]:
    return field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}


def _reader(field: FieldInfo) -> _Reader | None:
    leaves = set(_leaves(field.annotation)) - {type(None)}
    if FRACTIONS in _marks(field):
        return partial(_each, partial(_among, _marks(field)[FRACTIONS]))
    if leaves == {int}:
        return partial(_each, _integer)
    # A huge float stays a float only where one of the options takes that.
    largest = _EXACT_FLOATS if leaves & {float, Any} else float("inf")
    return partial(_each, partial(_integer_or_other, largest)) if int in leaves else None


def _leaves(annotation: Any) -> Iterator[Any]:
    origin, inner = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, TypeAliasType):
        yield from _leaves(annotation.__value__)
    elif origin is Literal:
        yield from map(type, inner)
    elif origin is None:
        yield annotation
    else:
        for part in inner[:1] if origin is Annotated else inner[1:] if origin is dict else inner:
            yield from _leaves(part)


def _each(read: _Reader, value: Any) -> Any:
    if isinstance(value, list):
        return [_each(read, item) for item in value]
    if isinstance(value, dict):
        return {key: _each(read, item) for key, item in value.items()}
    return read(value)


def _integer(value: Any) -> Any:
    """25.0 is an integer and true is not; strict Pydantic holds the opposite of both."""
    if isinstance(value, bool):
        raise PydanticCustomError("int_type", "Input should be an integer")
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _integer_or_other(largest: float, value: Any) -> Any:
    return _integer(value) if isinstance(value, float) and abs(value) <= largest else value


def _among(values: Any, value: Any) -> Any:
    if value is not None and value not in values:
        raise PydanticCustomError("enum", "Input should be one of {values}", {"values": values})
    return value
