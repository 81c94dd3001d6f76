"""Changes values in the text of a spec, and leaves every other character as it was.

Anchors, aliases and merges make one piece of text stand for several keys. So each edit is only a
candidate: it is kept if the new text, read again, differs in just the intended way.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import yaml

from geocontract.catalog import yaml_literals
from geocontract.spec import resolve
from geocontract.spec.diagnostics import KeyPath, SpecError
from geocontract.spec.document import Document, Node

_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_ANCHOR = re.compile(r"(&[^\s\[{]+\s*(#.*\s+)*)?")
_ALIAS = re.compile(r"\s*:\s*(#.*\s+)*(?P<alias>\*[^\s,\]}]+)")

Splice = tuple[int, int, str]


class Text:
    """Of the one file of a spec in which `path` is written."""

    def __init__(self, document: Document, path: KeyPath) -> None:
        self.document, self._part = document, document.declaring(path)
        self._encoding = yaml.reader.Reader(self._part.source).encoding or "utf-8"
        self._text = self._part.source.decode(self._encoding)
        # A byte order mark is kept, but has no column.
        first = int(self._text.startswith("\ufeff"))
        self._lines = [first, *(found.end() for found in _BREAK.finditer(self._text))]
        self._newline = found[0] if (found := re.search("\r\n|[\r\n]", self._text)) else "\n"

    def set(self, paths: Sequence[KeyPath], value: Any) -> Document | None:
        """With `value` at each of `paths`, which share a node. None if no edit does just that."""
        wanted = dict.fromkeys(paths, list(value) if isinstance(value, tuple) else value)
        in_place = list(self._overwritten(self._node(paths[0]), value))
        apart = [self._overridden(path, value) for path in paths]
        return self._tried(in_place, wanted) or self._tried(apart, wanted)

    def extend(self, paths: Sequence[KeyPath], values: list[Any]) -> Document | None:
        """With more items in the list, or more keys in the mapping, that `paths` share."""
        node = self._node(paths[0])
        if isinstance(node.value, dict):
            keys = [
                value if isinstance(value, str) else yaml_literals.inline(value) for value in values
            ]
            whole = node.plain() | dict.fromkeys(keys, "")
            items = [f'{yaml_literals.inline(value)}: ""' for value in values]
        else:
            whole, items = node.plain() + values, [yaml_literals.inline(value) for value in values]
        wanted = dict.fromkeys(paths, whole)
        apart = [self._overridden(path, whole) for path in paths]
        return self._tried([self._appended(node, items)], wanted) or self._tried(apart, wanted)

    def _tried(self, splices: list[Splice], wanted: Mapping[KeyPath, Any]) -> Document | None:
        text = self._text
        for start, end, new in sorted(set(splices), reverse=True):
            text = text[:start] + new + text[end:]
        expected = self.document.root.plain()
        for path, value in wanted.items():
            parent = expected
            for step in path[:-1]:
                parent = parent[step]
            parent[path[-1]] = value
        source = text.encode(self._encoding)
        try:
            findings = resolve.revised(self.document, self._part.file, source).findings
        except SpecError:
            return None
        if findings.diagnostics or findings.document.root.plain() != expected:
            return None
        return findings.document

    def _overwritten(self, node: Node, value: Any) -> Iterator[Splice]:
        if isinstance(node.value, list):
            for item, new in zip(node.value, value, strict=True):
                yield from self._overwritten(item, new)
        elif node.value != value:
            yield self._start(node), self._offset(*node.end), yaml_literals.inline(value)

    def _overridden(self, path: KeyPath, value: Any) -> Splice:
        """Give the key a value of its own, where it had an alias or came from a merge."""
        parent, key = self._node(path[:-1]), str(path[-1])
        start, after_key = self._start(parent), self._offset(*parent.keys[key].end)
        if after_key > start and (found := _ALIAS.match(self._text, after_key)):
            return *found.span("alias"), yaml_literals.inline(value)
        entry = f"{key}: {yaml_literals.inline(value)}"
        if self._text[start] == "{":
            return start + 1, start + 1, f"{entry}, "
        return start, start, f"{entry}{self._newline}{self._indent(start)}"

    def _appended(self, node: Node, items: list[str]) -> Splice:
        is_mapping = isinstance(node.value, dict)
        last = [*node.value.values()][-1] if is_mapping else node.value[-1]
        # A block of text ends on the line after its own.
        start, end = self._start(node), len(self._text[: self._offset(*last.end)].rstrip())
        if self._text[start] in "[{":
            gap = " " if self._text[end - 1] == ":" else ""
            return end, end, gap + "".join(f", {item}" for item in items)
        end = found.start() if (found := _BREAK.search(self._text, end)) else len(self._text)
        lead = self._newline + self._indent(start) + ("" if is_mapping else "- ")
        return end, end, "".join(lead + item for item in items)

    def _node(self, path: KeyPath) -> Node:
        node = self.document.find(path)
        assert node is not None
        return node

    def _offset(self, line: int, column: int) -> int:
        return self._lines[line - 1] + column - 1

    def _start(self, node: Node) -> int:
        """Past the node's anchor, if it has one."""
        found = _ANCHOR.match(self._text, self._offset(node.line, node.column))
        assert found is not None
        return found.end()

    def _indent(self, offset: int) -> str:
        return " " * (offset - max(start for start in self._lines if start <= offset))
