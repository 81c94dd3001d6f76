"""Builds a layer's source for one caller, and denies a scope that would not be enforced."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from geocontract.backends import checks
from geocontract.backends.postgis import layer_tables, row_security, system_catalog
from geocontract.backends.postgis.source import Source
from geocontract.backends.postgis.system_catalog import Relation
from geocontract.backends.postgis.transaction import Transaction
from geocontract.backends.protocol import Access
from geocontract.contract.layers import Join, Layer
from geocontract.errors import CallFailed


@dataclass(frozen=True)
class Scoped:
    transaction: Transaction
    layers: Mapping[str, Layer]
    access: Access

    def check(self) -> None:
        """Whichever layers the call reads."""
        for name in filter(self.access.rows.get, self.access.rows):
            self._check_columns(name, self._relation(self.layers[name]))
        names = [name.lower() for name in self.access.settings]
        if names and set(row_security.IDENTITY).isdisjoint(names):
            offered = self.layers if self.access.layers is None else self.access.layers
            if not any(each.security.may_read(names) for each in self._read_by(offered)):
                cause = f"no policy that applies to this role reads {' or '.join(names)}"
                raise denied(f"{cause}, on any layer that is offered; run `geocontract verify`")

    def source(self, layer: Layer) -> Source:
        """Fails unless the tables declare what the spec says."""
        used = {each.join for each in (*layer.fields.values(), layer.located_by) if each}
        layer = replace(layer, joins={n: join for n, join in layer.joins.items() if n in used})
        tables, settings = layer_tables.describe(self.transaction, layer), self.access.settings
        self._check_columns(layer.name, tables.own)
        for relation in (tables.own, *tables.lookups.values()):
            if settings and relation.security.is_bypassed:
                raise denied(f"{relation.name}, of {layer.name}: {row_security.BYPASSED}")
        # A column that fixes no SRID leaves the matter to its rows.
        stored = replace(tables.stored, crs=tables.stored.crs or layer.crs)
        checks.require(layer, [*checks.judge(layer, stored), *tables.problems()])
        joined = {
            name: [*self._narrowing(layer, layer.joins[name], lookup)]
            for name, lookup in tables.lookups.items()
        }
        security, by = tables.own.security, layer.located_by
        return Source(
            tables=tables,
            locator=self._bare(by.layer) if by else None,
            scope=self.access.rows.get(layer.name, {}),
            joined_scopes={name: sources for name, sources in joined.items() if sources},
            is_private=bool(settings) and (security.applies or security.may_read(settings)),
            is_curved=layer.kind != "point" and bool(tables.geometry and tables.geometry.may_curve),
        )

    def _bare(self, name: str) -> Source:
        return self.source(replace(self.layers[name], fields={}, label=None))

    def _narrowing(self, layer: Layer, join: Join, lookup: Relation) -> Iterator[Source]:
        """The layers on a join's table, of which the caller may not see every row."""
        access = self.access
        read = {each.column for each in layer.fields.values() if each.join == join.name}
        for name, other in self.layers.items():
            found = lookup.may_be_called(other.table) and self._relation(other)
            if not (found and found.oid == lookup.oid):
                continue
            # Where the spec spells them alike, the scope has already taken such fields away.
            if access.layers is not None and other.table != join.table:
                shown = access.layers[name].fields if name in access.layers else None
                hidden = {f.column for n, f in other.fields.items() if n not in (shown or ())}
                if read and (shown is None or read & hidden):
                    cause = f"{layer.name} joins the table of {name}, which the scope hides"
                    raise denied(f"{cause}; spell `table` alike in both")
            by = other.located_by
            if by and (access.settings or access.rows.get(by.layer)):
                # A layer that is located through its own table is narrowed once, and not for ever.
                others = {n: each for n, each in self.layers.items() if each.table != other.table}
                scoped = replace(self, layers=others | {by.layer: self.layers[by.layer]})
                yield scoped.source(replace(other, fields={}, label=None))
            elif access.rows.get(name):
                tables = layer_tables.describe(self.transaction, replace(other, joins={}))
                yield Source(tables=tables, scope=access.rows[name])

    def _read_by(self, offered: Mapping[str, Layer]) -> Iterator[Relation]:
        located = [self.layers[e.located_by.layer] for e in offered.values() if e.located_by]
        for layer in (*offered.values(), *located):
            yield from filter(None, (self._relation(layer, j) for j in (None, *layer.joins)))

    def _relation(self, layer: Layer, join: str | None = None) -> Relation | None:
        with suppress(checks.Mismatch):
            return system_catalog.describe(self.transaction, layer, join)
        return None

    def _check_columns(self, name: str, relation: Relation | None) -> None:
        for column in self.access.rows.get(name, {}):
            if not (relation and column in relation.columns):
                raise denied(f"its `rows` name the column {column}, which {name} lacks")


def denied(cause: str) -> CallFailed:
    """The cause goes to the log alone."""
    failure = CallFailed(
        "denied", "The caller's scope cannot be enforced. Its maintainer must fix that."
    )
    failure.__cause__ = PermissionError(cause)
    return failure
