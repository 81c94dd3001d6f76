"""Reads a spec: YAML with positions, then its syntax, then the resolved surface."""
