"""A tool surface as some callers see it: what a model is shown, and what checks its calls."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from geocontract.contract.surface import Surface
from geocontract.declarations.validator import Validator
from geocontract.package import PROMPT, Contents, definitions_path


@dataclass(frozen=True)
class View:
    contents: Contents
    validator: Validator
    read: Callable[[str], str]
    """The text of a generated file, by its path."""

    @property
    def surface(self) -> Surface:
        return self.contents.surface

    def definitions(self, provider: str) -> list[Any]:
        self.contents.provider(provider)
        tools: list[Any] = json.loads(self.read(definitions_path(provider)))
        return tools

    def prompt(self) -> str:
        return self.read(PROMPT)
