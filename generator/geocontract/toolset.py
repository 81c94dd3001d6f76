"""The object that a generated package exports."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from geocontract import package, wording
from geocontract.errors import GeocontractError
from geocontract.validation.arguments import Arguments
from geocontract.validation.validator import Call, Validator


class Toolset:
    """The tools of one spec. Get it from the generated package: `from generated import toolset`."""

    def __init__(self, init_file: str, models: Mapping[str, type[Arguments]]) -> None:
        self._folder = Path(init_file).resolve().parent
        self._contents = package.read(self._folder)
        self._validator = Validator(self._contents.surface, models)

    @property
    def name(self) -> str:
        return self._contents.surface.name

    @property
    def version(self) -> str:
        return self._contents.surface.version

    @property
    def digest(self) -> str:
        return self._contents.digest

    @property
    def prompt(self) -> str:
        """The catalogue of layers and fields, for a system prompt."""
        return (self._folder / "prompt.md").read_text(encoding="utf-8")

    def definitions(self, provider: str) -> list[Any]:
        """A fresh copy of the list that `provider` takes as `tools`."""
        if provider not in self._contents.providers:
            cure = wording.cure(provider, self._contents.providers)
            raise GeocontractError(f"`{provider}` is not among this spec's providers; {cure}")
        tools: list[Any] = json.loads((self._folder / f"providers/{provider}.json").read_bytes())
        return tools

    def validate(
        self,
        tool: str,
        arguments: dict[str, Any] | str | bytes,
        *,
        decode_stringified: bool = False,
    ) -> Call:
        """Check one call, given as a dict or as JSON text. Raises `ArgumentRejected`."""
        return self._validator.validate(tool, arguments, decode_stringified=decode_stringified)
