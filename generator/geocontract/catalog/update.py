"""Writes what an audit learned from the data into the text of a spec."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

from geocontract.catalog import yaml_literals
from geocontract.catalog.audit import SYNC, Audit, Mismatch
from geocontract.catalog.edits import Text
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.document import Document


@dataclass(frozen=True)
class Update:
    text: Text
    changes: list[Mismatch]
    """Each says what was written."""
    remaining: list[Mismatch]


def update(text: Text, audit: Audit) -> Update:
    changes, remaining = [], [finding for finding in audit.findings if finding.fact is None]
    for group in _by_node(text.document, audit):
        paths, key, fact = [finding.path for finding in group], group[0].path[-1], group[0].fact
        if key == "values":
            fact = list(dict.fromkeys(value for finding in group for value in finding.fact))
            # Fields that share a list go on sharing it.
            edited = text.extend(_sharers(text.document, paths[0]), fact) or text.extend(
                paths, fact
            )
        elif key == "extent":
            paths = _sharers(text.document, paths[0])
            known = [audit.coverage[name] for path in paths if (name := path[1]) in audit.coverage]
            fact = reduce(or_, known).extent
            edited = text.set(paths, fact)
        else:
            edited = text.set(paths, fact)
        shown = yaml_literals.inline(fact)
        if edited is None:
            cure = f"{'add' if key == 'values' else 'write'} {shown} yourself, as other keys depend"
            remaining += [
                replace(f, message=f.message.replace(SYNC, f"{cure} on this one")) for f in group
            ]
            continue
        text = edited
        where = ".".join(map(str, group[0].path[2:]))
        message = f"{where} {'gained' if key == 'values' else 'is now'} {shown}"
        changes += [replace(finding, rule="updated", message=message) for finding in group]
    return Update(text, changes, remaining)


def _by_node(document: Document, audit: Audit) -> Iterator[list[Mismatch]]:
    """Findings that one edit can settle, since anchors make them the same piece of text."""
    groups: dict[object, list[Mismatch]] = {}
    for finding in audit.findings:
        if finding.fact is not None:
            can_merge = finding.path[-1] in ("values", "extent")
            group = id(document.find(finding.path)), None if can_merge else finding.fact
            groups.setdefault(group, []).append(finding)
    return iter(groups.values())


def _sharers(document: Document, path: KeyPath) -> list[KeyPath]:
    """The same key of every layer, or of every field, that has the very same node."""
    layers = document.root.plain()["layers"]
    alike: list[KeyPath] = [("layers", name, path[-1]) for name in layers]
    if path[2] == "fields":
        alike = [
            ("layers", name, "fields", field, path[-1])
            for name, layer in layers.items()
            for field in layer.get("fields") or ()
        ]
    return [other for other in alike if document.find(other) is document.find(path)]
