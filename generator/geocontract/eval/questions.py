"""Reads questions and their right answers, from JSON lines or YAML."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from geocontract.errors import GeocontractError
from geocontract.spec import document
from geocontract.spec.diagnostics import SpecError


class Question(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)

    id: str | int
    question: str = Field(pattern=r"\S")
    answer: JsonValue
    tolerance: float = Field(0, ge=0)
    """Relative, for every number in the answer."""
    ordered: bool = False


def read(path: Path) -> list[Question]:
    """Reports every bad question at once, before any is paid for."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise GeocontractError(f"cannot read {path}: {error}") from None
    found: dict[str, Question] = {}
    faults = []
    is_lines = text.lstrip().startswith("{")
    for line, entry in _json_lines(text, path) if is_lines else _yaml(text, path):
        try:
            question = Question.model_validate(entry)
        except ValidationError as error:
            by_key = {str((*each["loc"], "")[0]): each["msg"] for each in error.errors()}
            faults += [f"{path}:{line}: {key or 'entry'}: {why}" for key, why in by_key.items()]
        else:
            if found.setdefault(str(question.id), question) is not question:
                faults.append(f"{path}:{line}: id: an earlier question is also `{question.id}`")
    if faults or not found:
        raise GeocontractError("\n".join(faults) or f"{path} holds no questions")
    return list(found.values())


def _json_lines(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), start=1):
        try:
            if line.strip():
                yield number, json.loads(line)
        except ValueError as error:
            raise GeocontractError(f"{path}:{number}: not a line of JSON: {error}") from None


def _yaml(text: str, path: Path) -> list[tuple[int, Any]]:
    # Read as a spec is, so that `NO` and a date stay text.
    parsed = document.parse(text.encode(), str(path))
    if parsed.diagnostics:
        raise SpecError(parsed.diagnostics)
    if not isinstance(parsed.root.value, list | None):
        raise GeocontractError(f"{path} must be a list of {{id, question, answer}}")
    return [(node.line, node.plain()) for node in parsed.root.value or ()]
