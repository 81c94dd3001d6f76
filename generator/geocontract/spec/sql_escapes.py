"""What a query reads other than through `{layer}`, which is all that a scope can narrow."""

import re
from collections.abc import Iterator
from itertools import groupby

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.scope import traverse_scope

from geocontract.contract.sql import Sql
from geocontract.spec import sql_text

_OPERATOR = re.compile(r"[-+*/<>=~!@#%^&|?]+")
_PLAIN_OPERATORS = ("*", "=", "<", ">", "<=", ">=", "<>", "!=", "=>")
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
        tree = parsed(sql)
        scopes = traverse_scope(tree)
    except sqlglot.errors.SqlglotError:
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
    tree = parsed(sql)
    renamed = [alias.parent for alias in tree.find_all(exp.TableAlias) if alias.columns]
    has_star = any(select.is_star for select in tree.find_all(exp.Select))
    by_number = any(each.this.is_int for each in tree.find_all(exp.Ordered))
    is_positional = renamed or by_number or tree.find(exp.SetOperation)
    return bool(has_star and is_positional) or any(map(_is_layer, renamed))


def _is_layer(node: object) -> bool:
    return isinstance(node, exp.Table) and node.name.startswith("{") and not node.db


def parsed(sql: Sql) -> exp.Expr:
    text = sql.filled(lambda used: f'"{{{used.name}}}"' if used.kind == "layer" else "(NULL)")
    pieces, at = [], 0
    # sqlglot knows few of PostGIS's operators, and which one it is does not matter here.
    runs = groupby(sql_text.tokens(text), lambda token: bool(_OPERATOR.fullmatch(token.text)))
    for is_operator, run in runs:
        first, *rest = run
        end = (rest or [first])[-1].end
        if is_operator and text[first.start : end] not in _PLAIN_OPERATORS:
            pieces += [text[at : first.start], " + "]
            at = end
    tree = sqlglot.parse_one("".join([*pieces, text[at:]]), read="postgres")
    return normalize_identifiers(tree, dialect="postgres")
