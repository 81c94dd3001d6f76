"""What a generated package stores for the runtime, and how it is read back."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from geocontract import migration
from geocontract.contract import wording
from geocontract.contract.surface import Surface
from geocontract.errors import GeocontractError
from geocontract.validation.provider_encoding import Spelling

FORMAT = 3
"""A runtime that predates a key would pass over it, so it must refuse the package."""
CONTENTS = "toolset.json"
JOURNAL = ".generating.json"
"""Exists only while `generate` is replacing files."""
PROMPT = "prompt.md"
_AGAIN = "Run `geocontract generate` again."


Messages = Literal[
    "openai-chat",
    "openai-responses",
    "anthropic",
    "gemini",
    "gemini-interactions",
    "bedrock",
    "bedrock-text",
    "ollama",
    "mistral",
    "mcp",
]


def definitions_path(provider: str) -> str:
    return f"providers/{provider}.json"


@dataclass(frozen=True, kw_only=True)
class Provider:
    messages: Messages | None = None
    """The shape in which its calls come and its results go back."""
    spelling: Spelling = field(default_factory=Spelling)


@dataclass(frozen=True, kw_only=True)
class Contents:
    format: int
    digest: str
    providers: dict[str, Provider]
    surface: Surface
    templates: dict[str, str] = field(default_factory=dict)
    """The user's own, by name."""

    def provider(self, name: str) -> Provider:
        if name not in self.providers:
            fix = wording.suggestion(name, self.providers)
            raise GeocontractError(
                f"`{name}` is not among the `providers` that this package was generated for; {fix}"
            )
        return self.providers[name]


@cache
def _adapter() -> TypeAdapter[Contents]:
    return TypeAdapter(Contents)


def dump(
    surface: Surface, providers: dict[str, Provider], templates: dict[str, str]
) -> dict[str, Any]:
    """The stored form. Its digest covers what the spec means, not how it was typed."""
    contents = Contents(
        format=FORMAT, digest="", providers=providers, surface=surface, templates=templates
    )
    stored: dict[str, Any] = _adapter().dump_python(contents, mode="json", exclude_defaults=True)
    stored["digest"] = hashlib.sha256(json.dumps(stored["surface"]).encode()).hexdigest()[:16]
    return stored


def read(folder: Path) -> Contents:
    if (folder / JOURNAL).exists():
        raise GeocontractError(f"{folder} is half-written: `generate` was interrupted. {_AGAIN}")
    try:
        return parse((folder / CONTENTS).read_bytes(), str(folder / CONTENTS))
    except OSError as error:
        raise GeocontractError(f"{folder / CONTENTS} is missing or damaged. {_AGAIN}") from error


def parse(source: bytes, file: str) -> Contents:
    try:
        stored = json.loads(source)
        if stored["format"] > FORMAT:
            raise GeocontractError(f"{file} was made by a later geocontract. Upgrade this one.")
        migration.package(stored)
        return _adapter().validate_python(stored)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise GeocontractError(f"{file} is missing or damaged. {_AGAIN}") from error
