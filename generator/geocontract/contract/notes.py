"""Advice that goes with a valid call."""

from typing import TypedDict


class Note(TypedDict):
    code: str
    message: str
