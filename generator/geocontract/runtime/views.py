"""A tool surface as some callers see it: what a model is shown, and what checks its calls."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from geocontract.contract.scope import Hidden
from geocontract.contract.surface import Surface
from geocontract.declarations.validator import Validator
from geocontract.package import PROMPT, Contents, definitions_path
from geocontract.runtime import tool_lists


@dataclass(frozen=True)
class View:
    contents: Contents
    validator: Validator
    read: Callable[[str], str]
    """The text of a generated file, by its path."""
    hidden: Hidden = field(default_factory=Hidden)

    @property
    def surface(self) -> Surface:
        return self.contents.surface

    def definitions(self, provider: str, *, cache: bool = False) -> list[Any]:
        shape = self.contents.provider(provider).messages
        tools: list[Any] = json.loads(self.read(definitions_path(provider)))
        if cache:
            tool_lists.mark_for_caching(tools, shape)
        return tools

    def prompt(self) -> str:
        return self.read(PROMPT)
