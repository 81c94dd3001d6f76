"""The statement that counts and totals: overall, by value, and per zone."""

from geocontract.backends.postgis.clipping import Clipping
from geocontract.backends.postgis.columns import BY_CODE_POINT, literal
from geocontract.backends.postgis.queries import paging
from geocontract.backends.postgis.rows import ROW, Rows
from geocontract.backends.postgis.selections import Compiler
from geocontract.query.queries import Summarise

_STATS = {
    "count": "count({})",
    "sum": "coalesce(sum({}), 0)",
    "mean": "avg({})::float8",
    "median": "percentile_cont(0.5) WITHIN GROUP (ORDER BY {})",
    "min": "min({})",
    "max": "max({})",
}
_DATE_PARTS = {
    "year": "extract(year FROM {})::int",
    "month": f"to_char({{}}, 'YYYY-MM'){BY_CODE_POINT}",
    "day": f"to_char({{}}, 'YYYY-MM-DD'){BY_CODE_POINT}",
    "month_of_year": "extract(month FROM {})::int",
    "weekday": "extract(isodow FROM {})::int",
    "hour": "extract(hour FROM {})::int",
}


def aggregate(stat: str, values: str) -> str:
    return _STATS[stat].format(values)


def or_zero(stat: str, figure: str, zero: str = "0") -> str:
    """The figure of a group that an outer join may have found no rows for."""
    return f"coalesce({figure}, {zero})" if stat in ("count", "sum") else figure


def groups(query: Summarise, compiler: Compiler) -> str:
    """Columns matched, overall0 on, and of a group a_id, a_label, b_value and figure0 on.

    The first figure is the count. An empty page is a row of nulls.
    """
    statement, table = compiler.statement, compiler.table_of(query.selection.layer)
    fields = {metric.field.name: metric.field for metric in query.metrics}
    is_clipped = query.zones is not None and query.radius_m is None
    read = {name: f for name, f in fields.items() if not (is_clipped and f.is_size)}
    columns = {f"_field{n}": table.value(ROW, field) for n, field in enumerate(read.values())}
    named = dict(zip(read, (f"b{name}" for name in columns), strict=True))
    figures = [aggregate("count", "b_key")]
    figures += [aggregate(m.stat, named.get(m.field.name, "part")) for m in query.metrics]
    rows = compiler.rows(query.selection).with_columns(_value=_value(query, compiler), **columns)

    def listed(prefix: str) -> str:
        return ", ".join(f"{figure} AS {prefix}{n}" for n, figure in enumerate(figures))

    if query.zones is None:
        renamed = ", ".join(f"{name} AS b{name}" for name in rows.columns)
        members = f"SELECT {renamed} FROM ({rows.select()}) members"
        # Two aggregates of one size would otherwise measure it twice.
        once = statement.step("members", members) if query.group_by else f"({members} OFFSET 0)"
        grouped = f"""SELECT 0 AS a_key, 0 AS a_id, NULL AS a_label, b_value, {listed("figure")}
  FROM {once} members WHERE {query.group_by is not None} GROUP BY b_value"""
    else:
        pairs, once = _zoned(query, compiler, rows, ["b_key", *named.values()])
        stats = ["count", *(metric.stat for metric in query.metrics)]
        filled = [f"{or_zero(stat, f'figure{n}')} AS figure{n}" for n, stat in enumerate(stats)]
        # Only a hash or a merge can do a full join. A nested loop here would be quadratic.
        met = f"SELECT a_key AS _key, b_value, {listed('figure')} FROM {pairs} GROUP BY 1, 2"
        grouped = f"""SELECT _key AS a_key, _id AS a_id, _label AS a_label, b_value,
    {", ".join(filled)}
  FROM ({compiler.labelled(query.zones).select()}) zones FULL JOIN ({met}) met USING (_key)"""
    step = statement.step("groups", grouped)
    order = "b_value NULLS LAST, a_id, a_key"
    if query.order != "value":
        way = "DESC" if query.order == "highest" else "ASC"
        order = (
            f"figure{min(1, len(query.metrics))} {way} NULLS LAST, a_id, a_key, b_value NULLS LAST"
        )
    return f"""SELECT (SELECT count(*) FROM {step}) AS matched, overall.*, page.*
FROM (SELECT {listed("overall")} FROM {once} once) overall
LEFT JOIN (SELECT * FROM {step} ORDER BY {order} {paging(query.page, statement)}) page ON true
ORDER BY {order}"""


def _value(query: Summarise, compiler: Compiler) -> str:
    if (field := query.group_by) is None:
        return "NULL::text"
    value = compiler.table_of(query.selection.layer).value(ROW, field)
    if query.date_part is None:
        return value
    # After a colon, CET is the zone with summer time and not the fixed offset of that name.
    zone = f" AT TIME ZONE {literal(':' + field.timezone, 'text')}"
    local = f"({value}){zone if field.type == 'datetime' else '::timestamp'}"
    return _DATE_PARTS[query.date_part].format(local)


def _zoned(query: Summarise, compiler: Compiler, rows: Rows, kept: list[str]) -> tuple[str, str]:
    """A step that pairs each zone with its members, and each member once."""
    assert query.zones
    statement, zones = compiler.statement, compiler.rows(query.zones)
    size = next((metric.field for metric in query.metrics if metric.field.is_size), None)
    if size and query.radius_m is None:
        clipping = Clipping(zones, rows, size, statement)
        pairs = statement.step("pairs", clipping.pairs)
        once, kept = clipping.merged(pairs, kept), [*kept, "part"]
    else:
        predicate = "intersects" if query.radius_m is None else "dwithin"
        found = compiler.join(zones, predicate, rows, query.radius_m).pairs()
        pairs = statement.step(
            "pairs", f"SELECT a_key, b_value, {', '.join(kept)} FROM ({found}) met"
        )
        once = f"SELECT DISTINCT {', '.join(kept)} FROM {pairs}"
    return pairs, f"({once})"
