"""What every part of the resolver needs to know about the spec as a whole."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from geocontract.contract import wording
from geocontract.contract.parameters import Bound
from geocontract.contract.surface import Units
from geocontract.spec import syntax
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.findings import Findings
from geocontract.spec.storage import Disk, Storage

NAME_LENGTH = 64
NAME = re.compile(rf"[A-Za-z][A-Za-z0-9_]{{0,{NAME_LENGTH - 1}}}")


@dataclass
class Context:
    spec: syntax.Spec
    findings: Findings
    units: Units
    bounds: dict[str, Bound]
    frames: tuple[int, ...]
    geometries: tuple[str, ...]
    tools: dict[str, syntax.Tool]
    """As written, or else the default ones."""
    storage: Storage = field(default_factory=Disk)
    checks_examples: bool = True
    """False to read an earlier version of a spec, whose examples and defaults no longer matter."""
    used_bounds: set[str] = field(default_factory=set)
    used_types: set[str] = field(default_factory=set)
    uses: Iterator[int] = field(default_factory=lambda: count(1))
    """Counts the uses of types, since types inside types can multiply past any memory."""
    open_types: tuple[str, ...] = ()
    """The types whose declarations are being resolved, outermost first."""
    is_result: bool = False
    """Whether this is a tool's `returns`, which needs no bounds."""
    writes: bool = False
    """Whether these are the parameters of a tool that writes."""

    def bound(self, name: str) -> Bound:
        self.used_bounds.add(name)
        return self.bounds[name]


def check_name(path: KeyPath, findings: Findings, reserved: tuple[str, ...] = ()) -> None:
    """The last key of `path` becomes an identifier in JSON, Python and refs."""
    name = str(path[-1])
    if name in reserved:
        findings.report(path, "bad-name", f"`{name}` is reserved; choose another name")
    elif not NAME.fullmatch(name):
        rule = "a letter, then at most 63 letters, digits and underscores"
        findings.report(path, "bad-name", f"`{wording.echo(name)}` is not a name; use {rule}")
