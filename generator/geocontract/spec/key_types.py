"""The types that the keys of a spec are declared with."""

from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema


def _number(value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError("a number")  # noqa: TRY004  Pydantic reports only ValueError.
    return value


def _values(value: Any) -> Any:
    if not value or not isinstance(value, list | dict):
        raise ValueError("a list of values, or a mapping from each value to its meaning")
    return value


if TYPE_CHECKING:
    Number = int | float
else:
    Number = Annotated[Any, AfterValidator(_number), WithJsonSchema({"type": "number"})]

T = TypeVar("T")
Some = Annotated[list[T], Field(min_length=1)]
Count = Annotated[int, Field(ge=0, le=2**53)]
Text = Annotated[str, Field(min_length=1)]
Names = Annotated[
    list[str],
    BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value,
        json_schema_input_type=str | list[str],
    ),
]
Box = Annotated[list[Number], Field(min_length=4, max_length=4)]
Values = Annotated[Any, AfterValidator(_values), WithJsonSchema({"type": ["array", "object"]})]


class Section(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, defer_build=True)

    def into(self, kind: type[T], /, **resolved: Any) -> T:
        """A record of the contract. What is not `resolved` is the key of the same name."""
        names = kind.__annotations__
        return kind(**{name: _frozen(value) for name, value in self if name in names} | resolved)


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(value) if isinstance(value, list) else value
