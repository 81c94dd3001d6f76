"""The base of every generated model: strict Pydantic, made to read JSON as JSON Schema does."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Literal,
    Self,
    get_args,
    get_origin,
)

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.fields import FieldInfo
from pydantic_core import InitErrorDetails, PydanticCustomError
from typing_extensions import TypeAliasType

from geocontract.validation.checker import ITSELF, Catalogue, Check, Checker, Path

KEEPS_NULL = "keeps_null"
"""The key that marks an optional field for which null is a value."""
# No database takes NUL, and no encoder takes half of a surrogate pair.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")

_Reader = Callable[[Any], Any]
_BY_KEYWORD = "by keyword"
_SCHEMA_ONLY = "schema only"
_EXACT_FLOATS = 2**53


class Arguments(BaseModel):
    """Closed, frozen and strict. As a keyword, None leaves out a field that is not nullable."""

    model_config = ConfigDict(
        strict=True,
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        protected_namespaces=(),
    )

    if not TYPE_CHECKING:  # Type checkers derive a better signature from the fields.

        def __init__(self, /, **given):
            validate = self.__pydantic_validator__.validate_python
            validate(given, self_instance=self, context=_BY_KEYWORD, by_name=True)

        # Otherwise Pydantic would send JSON through it too.
        __init__.__pydantic_base_init__ = True

    @model_validator(mode="before")
    @classmethod
    def _read_as_json_schema(cls, sent: Any, info: ValidationInfo) -> Any:
        if not isinstance(sent, dict):
            return sent
        (readers, omittable), read, is_alone = _readers(cls), sent, info.context != _SCHEMA_ONLY
        for key, value in sent.items():
            try:
                if is_alone:
                    _storable(value)
                if value is None and key in omittable:
                    if info.context != _BY_KEYWORD:
                        raise PydanticCustomError("null", "Input should be left out, not null")
                    read = {other: item for other, item in read.items() if other != key}
                elif key in readers and (changed := readers[key](value)) is not value:
                    read = read | {key: changed}
            except PydanticCustomError as error:
                raise _invalid(cls, {(key,): error}, sent) from None
        return read


class Checked(Arguments):
    """Also makes the checks that its fields cannot."""

    __catalogue__: ClassVar[Catalogue]
    __checks__: ClassVar[Sequence[Check]]

    def __init_subclass__(
        cls, *, checks: Sequence[Check] = (), catalogue: Catalogue | None = None, **others: Any
    ) -> None:
        super().__init_subclass__(**others)
        if catalogue:
            cls.__catalogue__, cls.__checks__ = catalogue, checks

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        if info.context != _SCHEMA_ONLY:
            sent = to_json(self, defaults=False)
            checker = Checker(self.__catalogue__, sent | {ITSELF: sent})
            checker.run(self.__checks__)
            if errors := {path: _error(*problem) for path, problem in checker.problems.items()}:
                raise _invalid(type(self), errors, sent)
        return self


def one_of(*values: float) -> AfterValidator:
    """For fractions, which `Literal` cannot hold."""

    def listed(value: float) -> Any:  # Pydantic puts its name in the place of an error.
        return _among(values, value)

    return AfterValidator(listed)


def from_json(model: type[BaseModel], sent: Any) -> BaseModel:
    """Exactly what the schema accepts. The runtime makes the other checks for each caller."""
    valid: BaseModel = model.__pydantic_validator__.validate_python(sent, context=_SCHEMA_ONLY)
    return valid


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


def carries(item: object) -> bool:
    """Whether JSON and a database can hold this scalar."""
    if isinstance(item, str):
        return not UNSTORABLE.search(item)
    if isinstance(item, float):
        return math.isfinite(item)
    # Past 1023 bits an integer overflows a float.
    return item is None or (isinstance(item, int) and item.bit_length() <= 1023)


def _storable(value: Any) -> None:
    if isinstance(value, list | dict):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            if type(item) is not float or not math.isfinite(item):  # Spares the coordinates.
                _storable(item)
    elif not isinstance(value, BaseModel) and not carries(value):
        raise _error("bad_format", "Input should be JSON, with no NUL or lone surrogate")


def _error(code: Any, message: str) -> PydanticCustomError:
    return PydanticCustomError(code, "{message}", {"message": message})


def _invalid(
    model: type[BaseModel], errors: dict[Path, PydanticCustomError], sent: Any
) -> ValidationError:
    details = [InitErrorDetails(type=error, loc=at, input=sent) for at, error in errors.items()]
    return ValidationError.from_exception_data(model.__name__, details)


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
    if "one_of" in _marks(field):  # How earlier releases listed fractions.
        return partial(_each, partial(_among, _marks(field)["one_of"]))
    # A huge float stays a float only where one of the options takes that.
    largest = _EXACT_FLOATS if leaves & {float, Any} else math.inf
    takes_flags = bool(leaves & {bool, Any}) or type(BaseModel) in map(type, leaves)
    return partial(_integers, largest, takes_flags) if int in leaves else None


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


def _integers(largest: float, takes_flags: bool, value: Any) -> Any:
    """25.0 is an integer and true is not; strict Pydantic holds the opposite of both."""
    if type(value) in (int, str):  # As most are.
        return value
    if isinstance(value, bool) and not takes_flags:
        raise PydanticCustomError("int_type", "Input should be an integer")
    if isinstance(value, list | dict):
        return _each(partial(_integers, largest, takes_flags), value)
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) <= largest
    return int(value) if is_whole else value


def _among(values: Any, value: Any) -> Any:
    if value is not None and value not in values:
        raise PydanticCustomError("enum", "Input should be one of {values}", {"values": values})
    return value
