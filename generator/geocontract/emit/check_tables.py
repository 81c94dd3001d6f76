"""The tables of checks as plain records, which templates write out in any language."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from geocontract.emit import identifiers
from geocontract.validation.checker import Catalogue, Check, Inside

Record = dict[str, Any]


@dataclass
class Tables:
    catalogue: Catalogue
    by_name: dict[str, list[Record]] = field(default_factory=dict)

    def define(self, wanted: str, checks: Sequence[Check]) -> str:
        """The name under which they are defined. Equal ones are defined only once."""
        records = [self._record(check) for check in checks]
        others = {name for name, known in self.by_name.items() if known != records}
        wanted = identifiers.constant(identifiers.words(wanted))
        wanted = wanted if wanted[:1].isalpha() else identifiers.constant("item", wanted)
        name = identifiers.unused(wanted, others | {"CATALOGUE", "ITSELF"}, "_")
        self.by_name[name] = records
        return name

    def _record(self, check: Check) -> Record:
        inner: str | list[Record] = []
        if isinstance(check, Inside) and len(check.checks) > 1:
            inner = self.define(check.key, check.checks)
        elif isinstance(check, Inside):
            inner = [self._record(each) for each in check.checks]
        given = ((each, getattr(check, each.name)) for each in fields(check) if each.kw_only)
        options = {each.name: value for each, value in given if value not in (each.default, {})}
        plain = json.loads(json.dumps(options))  # Tuples become lists.
        return {"kind": type(check).__name__, "key": check.key, "checks": inner, "options": plain}
