"""Renders a surface as files. Nothing here sees YAML, and only `folder` touches the disk."""
