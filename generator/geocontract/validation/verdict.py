"""What the checks of one call have found so far."""

from typing import Any

from geocontract.contract import limits
from geocontract.contract.notes import Note
from geocontract.errors import ArgumentRejected, FieldError, RejectionCode


class Verdict:
    def __init__(self) -> None:
        self.notes: list[Note] = []
        self._errors: dict[str, FieldError] = {}
        self.is_clear = True

    def reject(self, field: str, code: RejectionCode, message: str) -> None:
        """Record a bad field. Its first error stands, since later ones tend to follow from it."""
        self.is_clear = False
        self._errors.setdefault(field, FieldError(field=field, code=code, message=message))

    def reword(self, field: str, code: RejectionCode, message: str) -> None:
        """Like `reject`, but a better message replaces an earlier one for the same error."""
        self.reject(field, code, message)
        if self._errors[field]["code"] == code:
            self._errors[field]["message"] = message

    def refine(self, field: str, closer: "Verdict") -> None:
        """Add what a closer look found. If that rejects `field`, it replaces the earlier errors."""
        if not closer.is_valid(field):
            for bad in self.within(field):
                del self._errors[bad]
        self._errors |= closer._errors
        self.is_clear = not self._errors

    def note(self, code: str, message: str) -> None:
        self.notes.append(Note(code=code, message=message))

    def rejects(self, field: str) -> bool:
        return field in self._errors

    def is_valid(self, field: str) -> bool:
        """Whether nothing is wrong with `field` or inside it, so that its value can be trusted."""
        # Once it is full, further errors go unrecorded.
        return self.is_clear or not (self.full or self.within(field))

    def within(self, field: str) -> dict[str, RejectionCode]:
        """The errors of `field` and of what lies inside it."""
        inside = (field + ".", field + "[")
        errors = self._errors.items()
        return {bad: e["code"] for bad, e in errors if bad == field or bad.startswith(inside)}

    def valid(self, values: dict[str, Any], path: str = "") -> dict[str, Any]:
        """Those members of the object at `path` that can be trusted."""
        if self.is_clear:
            return values
        return {k: v for k, v in values.items() if self.is_valid(f"{path}.{k}" if path else k)}

    @property
    def full(self) -> bool:
        return len(self._errors) >= limits.ERRORS_PER_CALL

    @property
    def errors(self) -> list[FieldError]:
        return list(self._errors.values())[: limits.ERRORS_PER_CALL]

    def raise_if_rejected(self) -> None:
        if self._errors:
            raise ArgumentRejected(self.errors)
