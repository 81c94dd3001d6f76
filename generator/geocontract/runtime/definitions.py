"""What a model is shown: a provider's list of tools, and the prompt."""

import json
from pathlib import Path
from typing import Any

from geocontract.runtime.package import Contents


def read(folder: Path, contents: Contents, provider: str) -> list[Any]:
    contents.provider(provider)
    tools: list[Any] = json.loads((folder / f"providers/{provider}.json").read_bytes())
    return tools


def prompt(folder: Path) -> str:
    return (folder / "prompt.md").read_text(encoding="utf-8")
