"""Writes what an audit learned from the data into the text of a spec."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from geocontract.backends.checks import SYNC
from geocontract.catalog import coverage, yaml_literals
from geocontract.catalog.audit import Audit, Mismatch
from geocontract.catalog.edits import Text
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.document import Document

_CRS_KEYS = ("epsg", "crs")


@dataclass(frozen=True)
class Update:
    document: Document
    changes: list[Mismatch]
    """Each says what was written."""
    remaining: list[Mismatch]


def update(document: Document, audit: Audit) -> Update:
    changes, remaining = [], [finding for finding in audit.findings if finding.fact is None]
    for group in _by_node(document, audit):
        paths, key, fact = [finding.path for finding in group], group[0].path[-1], group[0].fact
        text = Text(document, paths[0])
        if key == "values":
            fact = list(dict.fromkeys(value for finding in group for value in finding.fact))
            # Fields that share a list go on sharing it.
            edited = text.extend(_sharers(document, paths[0]), fact) or text.extend(paths, fact)
        elif key == "extent":
            paths = _sharers(document, paths[0])
            known = [audit.boxes[name] for path in paths if (name := path[1]) in audit.boxes]
            fact = coverage.extent(np.concatenate(known))
            edited = text.set(paths, fact)
        elif key in _CRS_KEYS:
            paths = [_crs_key(document, path) for path in paths]
            key = paths[0][-1]
            if key == "epsg" and isinstance(fact, str):
                fix = f"write `crs: {yaml_literals.inline(fact)}` in place of `epsg`"
                remaining += [replace(f, message=f.message.replace(SYNC, fix)) for f in group]
                continue
            edited = text.set(paths, f"EPSG:{fact}" if key == "crs" and type(fact) is int else fact)
        else:
            edited = text.set(paths, fact)
        shown = yaml_literals.inline(fact)
        if edited is None:
            fix = f"{'add' if key == 'values' else 'write'} {shown} yourself, as other keys depend"
            remaining += [
                replace(f, message=f.message.replace(SYNC, f"{fix} on this one")) for f in group
            ]
            continue
        document = edited
        where = ".".join(map(str, group[0].path[2:]))
        message = f"{where} {'gained' if key == 'values' else 'is now'} {shown}"
        changes += [replace(finding, rule="updated", message=message) for finding in group]
    return Update(document, changes, remaining)


def _crs_key(document: Document, path: KeyPath) -> KeyPath:
    """`crs` may hold an EPSG code too."""
    return (*path[:-1], "crs" if document.find((*path[:-1], "crs")) else "epsg")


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
