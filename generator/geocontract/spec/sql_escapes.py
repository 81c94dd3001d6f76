"""What a query reads other than through `{layer}`, which is all that a scope can narrow."""

import re
from collections.abc import Iterator

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import traverse_scope

from geocontract.contract.sql import Sql
from geocontract.spec import sql_text

# Functions of PostgreSQL and PostGIS that read no table, beyond those that sqlglot knows.
_READS_NO_TABLE = re.compile(
    r"""st_(?!estimated_?extent|find_?extent)\w+ | (jsonb?|regexp|regr|trim)_\w+
    | array_(\w+s|append|cat|fill|lower|position|prepend|remove|replace|to_json|upper)
    | make_(date|interval|time|timestamp|timestamptz) | to_(ascii|hex|jsonb?|tsvector)
    | (plainto_|phraseto_|websearch_to_|to_)tsquery | ts_(headline|rank|rank_cd)
    | (date|num|int4|int8|ts|tstz)range | (a?sin|a?cos|a?tan|atan2)d | box[23]d
    | num_(non)?nulls | (clock|statement|transaction)_timestamp | justify_\w+ | (octet|bit)_length
    | age | all | cardinality | current_setting | date_bin | every | gcd | generate_subscripts
    | geography | geometry | geometrytype | isempty | isfinite | lcm | mode | row | row_to_json
    | scale | similarity | string_to_table | timezone | unaccent | width_bucket | word_similarity
    """,
    re.VERBOSE,
)


def find(sql: Sql) -> Iterator[str]:
    """Each table without braces and each unknown function. Either may stand for any table."""
    try:
        tree = sql_text.parsed(sql)
        scopes = traverse_scope(tree)
    except (SqlglotError, RecursionError):
        yield "syntax that cannot be checked"
        return
    defined = {id(t) for s in scopes for t in s.tables if not t.db and t.name in s.cte_sources}
    for table in tree.find_all(exp.Table):
        is_named = isinstance(table.this, exp.Identifier | exp.Dot)
        if is_named and id(table) not in defined and not _is_layer(table):
            yield f"the table `{table.name}`"
    for function in tree.find_all(exp.Anonymous):
        if not _READS_NO_TABLE.fullmatch(function.name.lower()):
            yield f"the function `{function.name}`"


def reads_by_position(sql: Sql) -> bool:
    """Whether a column that is hidden could put another in its place."""
    tree = sql_text.parsed(sql)
    renamed = [alias.parent for alias in tree.find_all(exp.TableAlias) if alias.columns]
    has_star = any(select.is_star for select in tree.find_all(exp.Select))
    by_number = any(each.this.is_int for each in tree.find_all(exp.Ordered))
    is_positional = renamed or by_number or tree.find(exp.SetOperation)
    return bool(has_star and is_positional) or any(map(_is_layer, renamed))


def _is_layer(node: object) -> bool:
    return isinstance(node, exp.Table) and node.name.startswith("{") and not node.db
