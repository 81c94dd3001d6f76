"""The output folder: how it differs from what was generated, and how it is brought up to date.

Only files that an earlier run listed in the manifest are ever replaced or deleted.
"""

import ast
import difflib
import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from geocontract import package
from geocontract.errors import GeocontractError

MANIFEST = "manifest.json"
_GENERATOR = "geocontract"
_STAGING = ".generating"


def diff(files: dict[str, str], folder: Path) -> str:
    """A unified diff from the folder to `files`. Empty if nothing is changed, missing or stale."""
    # A new release that writes the same files is no drift.
    files = files | {MANIFEST: _manifest(files, written_by(folder))}
    try:
        owned = _owned(folder)
    except GeocontractError:
        owned = set()  # The damaged manifest shows in the diff.
    lines = []
    for path in sorted({*files, *owned, package.JOURNAL}):
        old, new = _read(folder / path), files.get(path)
        if old == new or (path.endswith(".py") and _same_syntax(old, new)):
            continue
        shown = (folder / path).as_posix()
        lines += [
            f"--- {'/dev/null' if old is None else shown}\n",
            f"+++ {'/dev/null' if new is None else shown}\n",
        ]
        for line in list(difflib.unified_diff(_lines(old), _lines(new)))[2:]:
            lines.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return "".join(lines)


def _same_syntax(old: str | None, new: str | None) -> bool:
    """Each version of ruff lays Python out in its own way, which is no drift."""
    if old is None or new is None:
        return False
    try:
        return ast.dump(ast.parse(old)) == ast.dump(ast.parse(new))
    except (SyntaxError, ValueError):
        return False


def write(files: dict[str, str], folder: Path) -> list[str]:
    """Bring the folder up to date. Returns the paths that were written or deleted."""
    files = files | {MANIFEST: _manifest(files, this_version())}
    try:
        owned = _owned(folder)
        changed = {path: text for path, text in files.items() if _read(folder / path) != text}
        if foreign := sorted(path for path in changed.keys() - owned if (folder / path).exists()):
            raise GeocontractError(
                f"{folder} holds files that geocontract did not write ({', '.join(foreign)}). "
                "Move them, or choose another --out."
            )
        stale = sorted(path for path in owned - files.keys() if (folder / path).is_file())
        if changed or stale:
            _replace(folder, changed, stale, owned | files.keys())
        if (folder / package.JOURNAL).exists():
            _drop_bytecode(folder, files)
            (folder / package.JOURNAL).unlink()
        shutil.rmtree(folder / _STAGING, ignore_errors=True)
    except OSError as error:
        raise GeocontractError(f"cannot write to {folder}: {error}") from error
    return [*changed, *stale]


def _replace(folder: Path, changed: dict[str, str], stale: list[str], owned: set[str]) -> None:
    """Whatever can fail is done aside. After that only renames remain, under a journal."""
    staging = folder / _STAGING
    staging.mkdir(parents=True, exist_ok=True)
    # The journal goes first: it marks the package as half-written, and says what is ours.
    moves = {package.JOURNAL: _manifest(owned - {MANIFEST}, None)} | changed
    try:
        for index, (path, text) in enumerate(moves.items()):
            (staging / str(index)).write_bytes(text.encode())
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
        for index, path in enumerate(moves):
            (staging / str(index)).replace(folder / path)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    for path in stale:
        (folder / path).unlink()


def _drop_bytecode(folder: Path, paths: Iterable[str]) -> None:
    """Python trusts bytecode whose source has the same size and second, as an edited bound may."""
    for path in paths:
        if path.endswith(".py"):
            for cached in folder.glob(f"__pycache__/{Path(path).stem}.*.pyc"):
                with suppress(OSError):
                    cached.unlink()


def this_version() -> str:
    return metadata.version(_GENERATOR)


def written_by(folder: Path) -> str | None:
    """The version that wrote the folder. The first releases did not say."""
    with suppress(ValueError, LookupError, TypeError):
        return str(json.loads(_read(folder / MANIFEST) or "")["version"])
    return None


def _manifest(paths: Iterable[str], version: str | None) -> str:
    heading = {"generator": _GENERATOR} | ({"version": version} if version else {})
    listing = {**heading, "format": package.FORMAT, "files": sorted(paths)}
    return json.dumps(listing, indent=2) + "\n"


def _owned(folder: Path) -> set[str]:
    owned: set[str] = set()
    for name in (MANIFEST, package.JOURNAL):
        if (text := _read(folder / name)) is None:
            continue
        try:
            listing = json.loads(text)
            inside = all(
                (folder / path).resolve().is_relative_to(folder.resolve())
                for path in listing["files"]
            )
            if listing["generator"] != _GENERATOR or not inside:
                raise ValueError(name)
        except (ValueError, LookupError, TypeError) as error:
            raise GeocontractError(
                f"{folder / name} is damaged, or geocontract did not write it. "
                "Restore it, empty the folder, or choose another --out."
            ) from error
        owned |= {MANIFEST, *listing["files"]}
    return owned


def _read(path: Path) -> str | None:
    # Universal newlines, since a checkout with CRLF line ends has not drifted.
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else None


def _lines(text: str | None) -> list[str]:
    *whole, last = (text or "").split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])
