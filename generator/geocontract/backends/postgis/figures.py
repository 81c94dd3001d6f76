"""The figures of a ranking: one number for each feature, or for each group of merged ones."""

from dataclasses import replace
from typing import Any

import numpy as np

from geocontract.backends.postgis import queries
from geocontract.backends.postgis.clipping import Clipping
from geocontract.backends.postgis.rows import ROW, Rows
from geocontract.backends.postgis.selections import Compiler
from geocontract.backends.postgis.statement import all_of
from geocontract.backends.postgis.summary import aggregate, or_zero
from geocontract.contract.predicates import converse
from geocontract.query.precision import measure_scale
from geocontract.query.rows import Figures
from geocontract.query.selections import Figure, Ranking


class Ranker:
    """A feature's `_row` is the row of the ranking that it is in: its key, or its merged value."""

    def __init__(self, ranking: Ranking, compiler: Compiler) -> None:
        self._ranking, self._compiler = ranking, compiler
        self._table = table = compiler.table_of(ranking.selection.layer)
        rows = compiler.rows(ranking.selection)
        self._row = table.value(ROW, ranking.merge_by) if ranking.merge_by else rows.key
        self._ranked = rows.with_columns(_row=self._row).where(f"({self._row}) IS NOT NULL")
        self._counted_twice: list[str] = []

    def figures(self) -> Figures:
        (found,) = self._compiler.run(self._select())
        listed = {name: found[name] or [] for name in found if name not in ("unmerged", "twice")}
        columns = []
        for number, figure in enumerate(self._ranking.figures):
            if figure.stat == "covered":
                columns.append(list(map(self._covered(figure).get, listed["rows"])))
            else:
                columns.append(listed[f"figure{number}"])
        labels = [] if self._ranking.merge_by else listed["labels"]
        return Figures(listed["keys"], labels, columns, found["unmerged"], found["twice"])

    def selects(self) -> list[str]:
        """What `figures` would run."""
        covered = [figure for figure in self._ranking.figures if figure.stat == "covered"]
        shapes = [queries.shapes(rows) for each in covered for rows in self._covering(each)]
        return [self._select(), *shapes]

    def _select(self) -> str:
        """One row, with arrays keys, labels, rows and figure0 on, and unmerged and twice."""
        ranking, rows = self._ranking, self._compiler.labelled(self._ranking.selection)
        own, values, joins = {}, {}, []
        for number, figure in enumerate(ranking.figures):
            name = f"figure{number}"
            if figure.stat == "own":
                assert figure.field
                own[name], values[name] = self._table.value(ROW, figure.field), name
            elif figure.stat != "covered":
                # Only a hash or a merge can do a full join. A nested loop here would be quadratic.
                joins.append(
                    f"FULL JOIN ({self._figure(figure)}) f{number}(_row, {name}) USING (_row)"
                )
                values[name] = or_zero(figure.stat, name, "CASE WHEN located THEN 0 END")
        listed = rows.select(_row=self._row, located=self._table.located(ROW), **own)
        unmerged = "0"
        if ranking.merge_by:
            sums = "".join(f", sum({name}) AS {name}" for name in own)
            listed = f"""SELECT _row, _row AS _id, NULL::text AS _label,
      bool_or(located) AS located{sums}
    FROM ({listed}) members WHERE _row IS NOT NULL GROUP BY _row"""
            left_out = rows.where(f"({self._row}) IS NULL").select()
            unmerged = f"(SELECT count(*) FROM ({left_out}) left_out)"
        arrays = {"keys": "_id", "labels": "_label", "rows": "_row"}
        arrays |= {name: f"({value})::float8" for name, value in values.items()}
        columns = ", ".join(f"array_agg({value}) AS {name}" for name, value in arrays.items())
        return f"""SELECT {columns},
  {unmerged} AS unmerged, {" OR ".join(self._counted_twice) or "false"} AS twice
FROM (SELECT * FROM ({listed}) listed
  {" ".join(joins)} ORDER BY _id, _row) ranked"""

    def _sides(self, figure: Figure) -> tuple[Rows, Rows]:
        """The ranked features and the figure's target. None is paired within its own row."""
        assert figure.target
        ranked, target = self._ranked, self._compiler.rows(figure.target)
        if not ranked.shares_layer(target):
            return ranked, target
        row = f"CASE WHEN {all_of([*ranked.conditions, *ranked.listed])} THEN {self._row} END"
        if figure.predicate == "centre" and figure.radius_m is None:
            # Its own row may hold a centre, and so keep it from the others.
            return ranked, target.with_columns(_row=row)
        return ranked.with_columns(_self=self._row), target.with_columns(_self=row)

    def _figure(self, figure: Figure) -> str:
        """Rows of the ranking, each with its number. Those with nothing to count are absent."""
        compiler, (ranked, target) = self._compiler, self._sides(figure)
        if figure.stat == "distance":
            join = compiler.join(ranked, "nearest", target, figure.radius_m)
            return f"SELECT _row, min(_distance) FROM ({join.distances()}) measured GROUP BY 1"
        assert target.table
        predicate = converse(figure.predicate) if figure.radius_m is None else "dwithin"
        if predicate == "intersects" and figure.field and figure.field.is_size:
            clipping = Clipping(ranked, target, figure.field, compiler.statement)
            members = f"({clipping.pairs})"
            if self._ranking.merge_by:
                members = f"({clipping.merged(f'{members} pairs', ['a_row', 'b_key'])})"
            return f"SELECT a_row, {aggregate(figure.stat, 'part')} FROM {members} parts GROUP BY 1"
        value = target.table.value(ROW, figure.field) if figure.field else "1"
        members = self._members(
            ranked, predicate, target.with_columns(_value=value), figure.radius_m
        )
        return (
            f"SELECT a_row, {aggregate(figure.stat, 'b_value')} FROM {members} members GROUP BY 1"
        )

    def _members(self, ranked: Rows, predicate: str, target: Rows, radius_m: float | None) -> str:
        """Each feature of the target, once for each row that it belongs to."""
        compiler = self._compiler
        if predicate == "centre":
            centres = replace(target, as_centres=not target.measures.only_points)
            pairs = compiler.join(ranked, "intersects", centres, None).pairs()
            first = f"SELECT DISTINCT ON (b_key) * FROM ({pairs}) pairs ORDER BY b_key, a_id, a_key"
            is_other = "a_row IS DISTINCT FROM b_row" if "_row" in target.columns else "true"
            return f"(SELECT * FROM ({first}) first WHERE {is_other})"
        pairs = compiler.join(ranked, predicate, target, radius_m).pairs()
        distinct = "DISTINCT" if self._ranking.merge_by else ""
        members = f"SELECT {distinct} a_row, b_key, b_value FROM ({pairs}) pairs"
        if predicate != "intersects":
            return f"({members})"
        step = compiler.statement.step("members", members)
        self._counted_twice.append(
            f"EXISTS (SELECT FROM {step} GROUP BY b_key HAVING count(*) > 1)"
        )
        return step

    def _covering(self, figure: Figure) -> tuple[Rows, Rows]:
        """The ranked features, and those of the target that may cover them."""
        ranked, target = self._sides(figure)
        if target.table and target.count() > ranked.count():
            predicate = "intersects" if figure.radius_m is None else "dwithin"
            near = self._compiler.join(target, predicate, ranked, figure.radius_m).matches()
            target = target.where(f"{target.key} IN (SELECT _key FROM ({near}) near)")
        return ranked.located(), target.located()

    def _covered(self, figure: Figure) -> dict[Any, float]:
        """By row. The database only finds the shapes, since it has no buffer true to the ground."""
        import shapely

        from geocontract.backends.geometry.coverage import covered
        from geocontract.backends.geometry.operand import Operand

        def fetch(rows: Rows) -> tuple[list[dict[str, Any]], Operand]:
            found = self._compiler.run(queries.shapes(rows))
            shapes = shapely.from_wkb(np.array([each.pop("wkb") for each in found], dtype=object))
            return found, Operand.of(shapes, rows.measures.crs, rows.measures.kind)

        (ours, ranked), (others, target) = map(fetch, self._covering(figure))
        numbers: dict[Any, int] = {}
        own = np.array([numbers.setdefault(each["_row"], len(numbers)) for each in ours], int)
        theirs = np.array([numbers.get(each.get("_self"), -1) for each in others], int)
        deadline, sizes = self._compiler.deadline, np.full(len(ours), np.nan)
        sizes[ranked.rows] = covered(
            ranked, target, figure.radius_m, deadline, own, theirs[target.rows]
        )
        field = self._ranking.selection.layer.size
        assert field
        scale, digits = measure_scale(field)
        return dict(
            zip(numbers, np.bincount(own, (sizes / scale).round(digits)).tolist(), strict=True)
        )
