"""Reads a spec or a generated package, from disk or from git as `REV:path`."""

import os
from pathlib import Path

from geocontract import package
from geocontract.spec import document, resolve, syntax
from geocontract.spec.findings import Findings
from geocontract.spec.resolve import Resolved
from geocontract.spec.storage import Disk, Git, Storage


def read(name: str) -> Resolved:
    # Path.exists raises on a name that is too long for a file.
    is_on_disk = ":" not in name or Path(name).drive or os.path.lexists(name)
    storage: Storage = Disk() if is_on_disk else Git()
    if os.path.isdir(name):  # noqa: PTH112
        surface = package.read(Path(name)).surface
    elif name.endswith(package.CONTENTS):
        surface = package.parse(storage.read(name), name).surface
    else:
        return resolve.resolve(storage.read(name), name, checks_examples=False, storage=storage)
    nowhere = Findings(document.parse(b"{}", name))
    return Resolved(surface, nowhere, syntax.Spec.model_construct(), frozenset())
