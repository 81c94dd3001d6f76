"""YAML as a tree of nodes that remember where they stand and how they were typed.

Only null, true, false and decimal numbers are typed, so `NO`, `0123`, `12:30` and dates stay text.
The tree is built from parser events, which lets size and depth be refused before they cost much.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from geocontract.contract import limits, wording
from geocontract.spec.diagnostics import Diagnostic, KeyPath, RuleId, SpecError
from geocontract.validation.json_input import UNSTORABLE

_WORDS = {"": None, "~": None} | {
    spelled: value
    for word, value in {"null": None, "true": True, "false": False}.items()
    for spelled in (word, word.title(), word.upper())
}
_WHOLE = r"(0|[1-9](_?[0-9]){0,300})"
_INTEGER = re.compile(rf"[-+]?{_WHOLE}")
_DECIMAL = re.compile(rf"[-+]?({_WHOLE}(\.([0-9](_?[0-9])*)?)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


@dataclass(slots=True)
class Node:
    value: Any
    """A scalar, a list of nodes, or a dict of nodes by key."""
    line: int
    column: int
    text: str | None = None
    """A scalar as it was typed: `1.10`, where the value is 1.1."""
    keys: dict[str, "Node"] = field(default_factory=dict)
    size: int = 1
    height: int = 0
    end: tuple[int, int] = (1, 1)
    """The line and column just past a scalar."""

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value

    def child(self, step: str | int) -> "Node | None":
        if isinstance(self.value, list):
            return self.value[step] if isinstance(step, int) and step < len(self.value) else None
        return self.value.get(step) if isinstance(self.value, dict) else None


@dataclass(frozen=True)
class Document:
    file: str
    root: Node
    diagnostics: list[Diagnostic]
    """Faults that did not stop the reading, such as a repeated key."""
    source: bytes = b""
    parts: tuple["Document", ...] = ()
    """If it includes other files: each of them and itself, as they were written."""
    homes: dict[KeyPath, "Document"] = field(default_factory=dict)
    """The part that declares each entry, such as a layer."""

    @property
    def files(self) -> dict[str, "Document"]:
        return {part.file: part for part in self.parts or [self]}

    def declaring(self, path: KeyPath) -> "Document":
        """The one file in which `path` is written."""
        return self.homes.get(path[:2]) or self.homes.get(path[:1]) or self.files[self.file]

    def find(self, path: KeyPath) -> Node | None:
        node: Node | None = self.root
        for step in path:
            node = node and node.child(step)
        return node

    def respell(self, path: KeyPath, key: str) -> None:
        """Let a misspelt key also be found under the `key` that was meant."""
        if parent := self.find(path[:-1]):
            parent.value[key], parent.keys[key] = parent.value[path[-1]], parent.keys[str(path[-1])]

    def position(self, path: KeyPath) -> tuple[int, int]:
        """Where the last key of `path` stands, or the nearest one above it that was written."""
        node = mark = self.root
        for step in path:
            if (child := node.child(step)) is None:
                break
            mark, node = node.keys.get(str(step), child), child
        return mark.line, mark.column


def parse(source: bytes, file: str) -> Document:
    if len(source) > limits.SPEC_BYTES:
        message = f"a spec may be at most 5 MB ({limits.SPEC_BYTES} bytes)"
        raise SpecError([Diagnostic((), "too-large", message, file=file)])
    composer = _Composer(file, yaml.parse(source, Loader=yaml.CSafeLoader))
    try:
        return Document(file, composer.document(), composer.diagnostics, source)
    except yaml.YAMLError as error:
        raise SpecError([*composer.diagnostics, _unreadable(error, source, file)]) from None


def scalar(text: str) -> Any:
    """What a scalar with no quotes around it stands for."""
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text) and math.isfinite(number := float(text)):
        # 5e4 is a way to write an integer.
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return text


def _unreadable(error: yaml.YAMLError, source: bytes, file: str) -> Diagnostic:
    if isinstance(error, yaml.MarkedYAMLError) and (mark := error.problem_mark):
        problem = " ".join(filter(None, [error.problem, error.context]))
        row = b"".join(source.splitlines()[mark.line : mark.line + 1])
        fix = "check the indentation, and put quotes around text that holds `: `, `{` or `[`"
        message = f"{problem}; {'use spaces, not tabs' if 9 in row else fix}"
        line, column = mark.line + 1, mark.column + 1
    else:
        before = source[: getattr(error, "position", 0)]
        message = f"{getattr(error, 'reason', error)}; save the file as UTF-8 text"
        line, column = before.count(b"\n") + 1, len(before) - before.rfind(b"\n")
    return Diagnostic((), "bad-yaml", message, file=file, line=line, column=column)


class _Composer:
    def __init__(self, file: str, events: Iterator[Any]) -> None:
        self.diagnostics: list[Diagnostic] = []
        self._file = file
        self._events = events
        self._anchors: dict[str, Node] = {}
        self._nodes = 0

    def document(self) -> Node:
        roots = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                roots.append(self._node(event, 0))
                if len(roots) > 1 and roots[-1].value is not None:
                    raise self._fatal(roots[-1], "bad-yaml", "a spec is one document; drop `---`")
        return roots[0] if roots else Node(None, 1, 1)

    def _node(self, event: Any, depth: int) -> Node:
        node = Node(None, event.start_mark.line + 1, event.start_mark.column + 1)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                message = f"`*{event.anchor}` names no anchor that ends before it"
                raise self._fatal(node, "bad-yaml", message)
            target = self._anchors[event.anchor]
            self._count(node, target.size, depth + target.height)
            return target
        first = self._nodes
        self._count(node, 1, depth)
        if event.tag:
            self._report(node, f"tags such as `{wording.echo(event.tag)}` are not read; remove it")
        if isinstance(event, yaml.ScalarEvent):
            self._scalar(node, event)
        else:
            children = []
            while not isinstance(inner := next(self._events), yaml.CollectionEndEvent):
                children.append(self._node(inner, depth + 1))
            node.height = 1 + max((child.height for child in children), default=0)
            if isinstance(event, yaml.MappingStartEvent):
                self._mapping(node, children[::2], children[1::2])
            else:
                node.value = children
        node.size = self._nodes - first
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _scalar(self, node: Node, event: Any) -> None:
        node.text = UNSTORABLE.sub("", event.value)
        node.end = event.end_mark.line + 1, event.end_mark.column + 1
        if node.text != event.value:
            self._report(node, "text may not hold NUL or a lone surrogate")
        node.value = node.text if event.style else scalar(node.text)

    def _mapping(self, node: Node, keys: list[Node], values: list[Node]) -> None:
        own: dict[str, Node] = {}
        node.value = {}
        for key, value in zip(keys, values, strict=True):
            if key.text is None:
                self._report(key, "a key must be text; put quotes around text that starts with `{`")
            elif key.text == "<<":
                self._merge(node, key, value)
            elif key.text in own:
                first = own[key.text].line
                self._report(key, f"`{wording.echo(key.text)}` is already set on line {first}")
            else:
                own[key.text] = node.keys[key.text] = key
                node.value[key.text] = value

    def _merge(self, node: Node, key: Node, value: Node) -> None:
        for source in value.value if isinstance(value.value, list) else [value]:
            if not isinstance(source.value, dict):
                self._report(key, "`<<` merges a mapping, or a list of mappings")
                continue
            for name, child in source.value.items():
                node.value.setdefault(name, child)
                node.keys.setdefault(name, source.keys[name])

    def _count(self, node: Node, size: int, depth: int) -> None:
        self._nodes += size
        if self._nodes > limits.SPEC_NODES:
            message = f"a spec may hold at most {limits.SPEC_NODES:,} nodes, with aliases expanded"
            raise self._fatal(node, "too-large", message)
        if depth > limits.SPEC_LEVELS:
            message = f"a spec may be nested at most {limits.SPEC_LEVELS} levels deep"
            raise self._fatal(node, "too-large", message)

    def _report(self, node: Node, message: str, rule: RuleId = "bad-yaml") -> None:
        found = Diagnostic((), rule, message, file=self._file, line=node.line, column=node.column)
        self.diagnostics.append(found)

    def _fatal(self, node: Node, rule: RuleId, message: str) -> SpecError:
        self._report(node, message, rule)
        return SpecError(self.diagnostics)
