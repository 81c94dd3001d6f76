"""What the checks of one call have found so far."""

from typing import Any, TypedDict

from geocontract import limits
from geocontract.errors import ArgumentRejected, FieldError, RejectionCode


class Note(TypedDict):
    """Advice that goes with a valid call."""

    code: str
    message: str


class Verdict:
    def __init__(self) -> None:
        self.notes: list[Note] = []
        self._errors: dict[str, FieldError] = {}

    def reject(self, field: str, code: RejectionCode, message: str) -> None:
        """Record a bad field. Its first fault stands, since later ones tend to follow from it."""
        self._errors.setdefault(field, FieldError(field=field, code=code, message=message))

    def reword(self, field: str, code: RejectionCode, message: str) -> None:
        """Like `reject`, but a better message replaces an earlier one for the same fault."""
        self.reject(field, code, message)
        if self._errors[field]["code"] == code:
            self._errors[field]["message"] = message

    def refine(self, field: str, code: RejectionCode, closer: "Verdict") -> None:
        """If `field` has this fault, put what a closer look found in its place."""
        if closer._errors and field in self._errors and self._errors[field]["code"] == code:
            del self._errors[field]
            self._errors |= closer._errors

    def note(self, code: str, message: str) -> None:
        self.notes.append(Note(code=code, message=message))

    def rejects(self, field: str) -> bool:
        return field in self._errors

    def sound(self, field: str) -> bool:
        """Whether nothing is wrong with `field` or inside it, so that its value can be trusted."""
        if not self._errors:
            return True
        if self.full:  # Further faults went unrecorded.
            return False
        inside = (field + ".", field + "[")
        return not any(bad == field or bad.startswith(inside) for bad in self._errors)

    def trusted(self, values: dict[str, Any]) -> dict[str, Any]:
        return {k: v for k, v in values.items() if self.sound(k)} if self._errors else values

    @property
    def full(self) -> bool:
        return len(self._errors) >= limits.ERRORS_PER_CALL

    @property
    def errors(self) -> list[FieldError]:
        return list(self._errors.values())[: limits.ERRORS_PER_CALL]

    def raise_if_rejected(self) -> None:
        if self._errors:
            raise ArgumentRejected(self.errors)
