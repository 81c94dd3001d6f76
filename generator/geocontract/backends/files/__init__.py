"""Answers from files, with no server."""
