"""Values as YAML that reads back the same, whatever they hold."""

import re

import yaml

from geocontract.contract import wording

_BARE = re.compile(r"[A-Za-z]([\w./() -]*[\w.)])?", re.ASCII)
# Other YAML readers, an editor's among them, take these for booleans too.
_WORDS = ("null", "true", "false", "yes", "no", "on", "off", "y", "n")


def inline(value: object) -> str:
    """On one line, and fit to stand inside `[]` or `{}`."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(inline, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{inline(k)}: {inline(v)}' for k, v in value.items())}}}"
    if not isinstance(value, str):
        return wording.literal(value)
    if _BARE.fullmatch(value) and value.lower() not in _WORDS:
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=2**31).rstrip("\n")
