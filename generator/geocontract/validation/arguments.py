"""The base of every generated model: strict Pydantic, made to read JSON as JSON Schema does."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.fields import FieldInfo
from typing_extensions import TypeAliasType

FRACTIONS = "one_of"
"""The key under which a field lists fractional values, which `Literal` cannot hold."""

_Reader = Callable[[Any], Any]
# Stands in for a wrong value, so that Pydantic refuses it at its own place.
_REFUSED = object()


class Arguments(BaseModel):
    """Closed, frozen and strict. Null is never a value: an omitted parameter is left out."""

    model_config = ConfigDict(
        strict=True,
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        protected_namespaces=(),
    )

    @model_validator(mode="before")
    @classmethod
    def _read_as_json_schema(cls, sent: Any) -> Any:
        if not isinstance(sent, dict):
            return sent
        readers = _readers(cls)
        return {
            key: _REFUSED if value is None else readers[key](value) if key in readers else value
            for key, value in sent.items()
        }


@cache
def _readers(model: type[BaseModel]) -> dict[str, _Reader]:
    fields = model.model_fields.items()
    return {field.alias or name: read for name, field in fields if (read := _reader(field))}


def _reader(field: FieldInfo) -> _Reader | None:
    if isinstance(field.json_schema_extra, dict) and FRACTIONS in field.json_schema_extra:
        return partial(_among, field.json_schema_extra[FRACTIONS])
    return _whole if set(_leaves(field.annotation)) - {type(None)} == {int} else None


def _leaves(annotation: Any) -> Iterator[Any]:
    origin, inner = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, TypeAliasType):
        yield from _leaves(annotation.__value__)
    elif origin is Literal:
        yield from map(type, inner)
    elif origin is None:
        yield annotation
    else:
        for part in inner[:1] if origin is Annotated else inner:
            yield from _leaves(part)


def _whole(value: Any) -> Any:
    """25.0 is an integer and true is not; strict Pydantic holds the opposite of both."""
    if isinstance(value, list):
        return [_whole(item) for item in value]
    if isinstance(value, bool):
        return _REFUSED
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _among(values: Any, value: Any) -> Any:
    if isinstance(value, list):
        return [_among(values, item) for item in value]
    return value if value in values else _REFUSED
