"""What an MCP server tells its host, which may cut or drop a long text."""

from geocontract.contract.surface import Surface

MOST_CHARACTERS = 2000


def of(prompt: str, surface: Surface) -> str:
    """The whole prompt if it is short. Otherwise its opening, if a tool can tell the rest."""
    lister = surface.offering("describe")
    if len(prompt) < MOST_CHARACTERS or not lister:
        return prompt
    pointer = (
        f"\nCall {lister.name} for the layers, their fields and their values, before you filter.\n"
    )
    opening = prompt.partition("\n## Layers")[0]
    room = MOST_CHARACTERS - len(pointer) - 1
    return (opening if len(opening) <= room else opening[:room].rpartition(" ")[0]) + pointer
