"""The exceptions that the product raises on purpose."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypedDict

RejectionCode = Literal[
    "missing",
    "unknown_field",
    "wrong_type",
    "not_in_enum",
    "out_of_range",
    "bad_length",
    "bad_format",
    "rule",
    "invalid_geometry",
    "swapped_axes",
    "wrong_frame",
    "unknown_ref",
    "stringified",
    "unknown_tool",
    "malformed_json",
    "too_large",
]
FailureCode = Literal["timeout", "unavailable", "denied", "data_mismatch", "internal"]


class GeocontractError(Exception):
    """The root of the product's own errors. The message names the cause."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the imports of an optional dependency."""
    try:
        yield
    except ModuleNotFoundError as error:
        fix = f'in a clone of geocontract, run `pip install ".[{extra}]"`'
        raise GeocontractError(f"this needs the extra `{extra}`; {fix}") from error


class FieldError(TypedDict):
    """One bad field of a call, with what would be accepted."""

    field: str
    code: RejectionCode
    message: str


class ArgumentRejected(GeocontractError):
    """A call that breaks the contract. `errors` lists its bad fields."""

    def __init__(self, errors: Iterable[FieldError]) -> None:
        self.errors = list(errors)
        super().__init__(self.errors)

    def __str__(self) -> str:
        return "\n".join("{field}: {code}: {message}".format_map(e) for e in self.errors)


def rejection(field: str, code: RejectionCode, message: str) -> ArgumentRejected:
    return ArgumentRejected([FieldError(field=field, code=code, message=message)])


class CallFailed(GeocontractError):
    """A valid call that could not be answered. The message is fit for the model to read."""

    def __init__(self, code: FailureCode, message: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, str(self))

    @property
    def retry(self) -> bool:
        return self.code in ("timeout", "unavailable")


class IncompleteTurn(GeocontractError):
    """A model's turn that holds no answer. `reason` is the provider's own stop reason."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.reason)
