"""Advice that goes with a valid call."""

from typing import TypedDict


class Note(TypedDict):
    """Advice that goes with a valid call."""

    code: str
    message: str
