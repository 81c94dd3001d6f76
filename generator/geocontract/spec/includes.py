"""Puts a spec and the files that it includes together as one document."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from geocontract.contract import wording
from geocontract.errors import GeocontractError
from geocontract.spec import document
from geocontract.spec.diagnostics import Diagnostic, KeyPath, RuleId, SpecError
from geocontract.spec.document import Document, Node
from geocontract.spec.storage import Storage, beside

SECTIONS = ("layers", "tools", "types", "regions", "bounds", "constants", "services")
_GLOB = re.compile(r"((?:[^*?\[]*/)?)(.*[*?\[].*)")


def merged(main: Document, storage: Storage) -> Document:
    """Each file's entries follow those of the file that includes it."""
    if main.find(("include",)) is None:
        return main
    parts = list(_parts(main, storage, {posixpath.normpath(main.file)}))
    root = replace(main.root, value=dict(main.root.value), keys=dict(main.root.keys))
    faults = [fault for part in parts for fault in part.diagnostics]
    homes: dict[KeyPath, Document] = {}
    for section in SECTIONS:
        holders = [part for part in parts if (node := part.find((section,))) and node.value]
        if not holders or not isinstance(holders[0].root.value[section].value, dict):
            continue
        first = homes[section,] = holders[0]
        whole = root.value[section] = replace(first.root.value[section], value={}, keys={})
        root.keys[section] = first.root.keys[section]
        for part in holders:
            written = part.root.value[section]
            for name, node in written.value.items():
                path = (section, name)
                if (home := homes.setdefault(path, part)) is part:
                    whole.value[name], whole.keys[name] = node, written.keys[name]
                else:
                    place = ":".join(map(str, (home.file, *home.position(path))))
                    message = f"`{wording.echo(name)}` is already declared at {place}; keep one"
                    faults.append(Diagnostic(path, "bad-name", message).located(part))
    return replace(main, root=root, diagnostics=faults, parts=tuple(parts), homes=homes)


def _parts(part: Document, storage: Storage, seen: set[str]) -> Iterator[Document]:
    """A file that cannot be used stops the reading, since all that it declares would be missed."""
    yield part
    listed = part.find(("include",))
    if listed is None:
        return
    for index, item in enumerate(listed.value if isinstance(listed.value, list) else [listed]):
        try:
            names = _names(item, part.file, storage)
            sources = {name: storage.read(name) for name in names}
        except GeocontractError as error:
            raise _refusal(part, ("include", index), "bad-value", str(error)) from error
        for name, source in sources.items():
            if (key := posixpath.normpath(name)) not in seen:
                seen.add(key)
                yield from _parts(_checked(document.parse(source, name)), storage, seen)


def _names(item: Node, including: str, storage: Storage) -> list[str]:
    if not item.text or item.value is None:
        raise GeocontractError("`include` takes a list of paths or globs, such as [layers/*.yaml]")
    whole = beside(including, item.text)
    if not (glob := _GLOB.fullmatch(item.text)):
        return [whole]
    folder = beside(including, glob[1])
    if not (found := sorted(storage.glob(folder, glob[2]))):
        raise GeocontractError(f"no file matches {wording.echo(whole)}")
    return [folder + name for name in found]


def _checked(part: Document) -> Document:
    keys = [*SECTIONS, "include"]
    if not isinstance(part.root.value or {}, dict):
        raise _refusal(part, (), "bad-value", f"this file may hold only {wording.listing(keys)}")
    for key, node in (part.root.value or {}).items():
        if key not in keys:
            fix = wording.suggestion(key, keys)
            message = f"an included file takes no `{wording.echo(key)}`; {fix}"
            raise _refusal(part, (key,), "unknown-key", message)
        if key != "include" and node.value is not None and not isinstance(node.value, dict):
            raise _refusal(part, (key,), "bad-value", f"`{key}` takes a mapping")
    return part


def _refusal(part: Document, path: KeyPath, rule: RuleId, message: str) -> SpecError:
    return SpecError([Diagnostic(path, rule, message).located(part)])
