"""Checks the columns that a query reads and selects against the spec, with no database.

It reports only what is sure to fail. What a bare table or a function holds is left to `verify`,
as is a query that sqlglot cannot parse.
"""

from collections.abc import Iterator, Mapping

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, find_all_in_scope, traverse_scope

from geocontract.contract import wording
from geocontract.contract.layers import Layer
from geocontract.contract.sql import Sql
from geocontract.spec import sql_text

_Names = list[str] | None
"""The columns of a relation, or None if they cannot be known."""
# Some versions of sqlglot take these words of SQL for columns.
_KEYWORDS = {
    *("user", "session_user", "system_user", "current_role", "current_catalog", "current_schema"),
    *("localtime", "localtimestamp", "nfc", "nfd", "nfkc", "nfkd"),
}


def problems(sql: Sql, layers: Mapping[str, Layer]) -> Iterator[tuple[int | str, str]]:
    """Each with its offset in the query, or else the column of `returns` that it is about."""
    try:
        scopes = traverse_scope(tree := sql_text.parsed(sql))
        relations = _Relations(sql, layers, scopes)
        unknown = [found for scope in scopes for found in relations.unknown_columns(scope)]
        selected = relations.selected(tree)
    except (SqlglotError, RecursionError):
        return
    yield from unknown
    for name in [*(["id"] if sql.layer else []), *sql.columns]:
        if not unknown and selected is not None and name not in selected:
            guess = wording.closest(name, selected)
            fix = f"it has `{guess}`" if guess else f"name a column so with `AS {_spelt(name)}`"
            yield name, f"the query does not select `{name}`, which `returns` needs; {fix}"


class _Relations:
    def __init__(self, sql: Sql, layers: Mapping[str, Layer], scopes: list[Scope]) -> None:
        self._scopes = {id(scope.expression): scope for scope in scopes}
        self._words = sql.words
        self._layers = {
            f"{{{name}}}": ["id", *(["geom"] if layer.is_spatial else []), *layer.fields]
            for name, layer in layers.items()
        }

    def unknown_columns(self, scope: Scope) -> Iterator[tuple[int, str]]:
        if not isinstance(scope.expression, exp.Select):
            return
        visible = self._visible(scope)
        for column in find_all_in_scope(scope.expression, exp.Column):
            name, table = column.name, column.table
            if column.is_star or column.db or column.find_ancestor(exp.DataType, exp.Collate):
                continue
            sources = [each for each in visible if not table or each[0] == table]
            if not sources or any(names is None for _, _, names in sources):
                continue
            known = [each for _, _, names in sources for each in names or ()]
            if not table and column.find_ancestor(exp.Order, exp.Group, exp.Distinct):
                others = (each for each in scope.expression.selects if each is not column)
                known += [name for each in others for name in self._output_names(each)]
            is_no_column = not table and name in (*_KEYWORDS, *(alias for alias, _, _ in sources))
            if name not in known and not is_no_column:
                where = wording.listing(dict.fromkeys(f"`{shown}`" for _, shown, _ in sources))
                fix = wording.suggestion(name, dict.fromkeys(map(_spelt, known)))
                yield column.this.meta.get("start", 0), f"there is no `{name}` in {where}; {fix}"

    def selected(self, query: object) -> _Names:
        if isinstance(query, exp.SetOperation | exp.Subquery | exp.Lateral):
            return self.selected(query.this)
        if not isinstance(query, exp.Select) or not (scope := self._scopes.get(id(query))):
            return None
        found: list[str] = []
        for each in query.selects:
            if not each.is_star:
                found += self._output_names(each)
                continue
            table = each.text("table")
            starred = [names for alias, _, names in self._sources(scope) if table in ("", alias)]
            if not starred or None in starred or not isinstance(each, exp.Star | exp.Column):
                return None
            found += [name for names in starred for name in names or ()]
        return found

    def _output_names(self, selected: object) -> list[str]:
        """PostgreSQL names an expression with no alias after some word of it, such as `count`."""
        if isinstance(selected, exp.Alias | exp.Column):
            return [selected.alias_or_name]
        return list(self._words)

    def _visible(self, scope: Scope) -> list[tuple[str, str, _Names]]:
        """A subquery sees what the queries around it read, but for the one that reads it."""
        found, inner = self._sources(scope), scope
        while inner.parent:
            if not (inner.is_cte or inner.is_derived_table):
                around = inner.parent.selected_sources
                found += [s for s in self._sources(inner.parent) if around[s[0]][1] is not inner]
            inner = inner.parent
        return found

    def _sources(self, scope: Scope) -> list[tuple[str, str, _Names]]:
        """For each relation that a query reads: its alias, what to call it, and its columns."""
        found = []
        for alias, (node, source) in scope.selected_sources.items():
            if isinstance(source, Scope):
                names = None if source.outer_columns else self.selected(source.expression)
            else:
                names = self._layers.get(source.name)
            shown = source.name if isinstance(source, exp.Table) else alias
            found.append((alias, shown, None if node.alias_column_names else names))
        return found


def _spelt(name: str) -> str:
    return name if name == name.lower() else f'"{name}"'
