"""Answers the built-in tools from whichever engine holds the data."""

import logging
from dataclasses import replace
from typing import Any, TypeVar

from geocontract.backends.deadline import Deadline
from geocontract.backends.protocol import Backend, Session
from geocontract.contract import limits, refs, wording
from geocontract.contract.notes import Note
from geocontract.contract.surface import Surface, Tool
from geocontract.errors import CallFailed, rejection
from geocontract.query.queries import Find, Measure, Page, Relate, Summarise
from geocontract.query.selections import Selection, Target
from geocontract.runtime import bodies, planner
from geocontract.runtime.answers import Answer
from geocontract.runtime.planner import Plan
from geocontract.runtime.results import Results

T = TypeVar("T")

# Each value of an `in` that is tried with `matches` may cost a pass over the layer.
_MOST_NEAR_MISSES = 10

logger = logging.getLogger("geocontract")


class Executor:
    def __init__(
        self, surface: Surface, engine: Backend, results: Results, timeout_s: float
    ) -> None:
        self.surface = surface
        self.engine = engine
        self.timeout_s = timeout_s
        self._results = results

    def plan(self, tool: Tool, arguments: dict[str, Any]) -> Plan:
        """Reads stored results, which are queries, but no data."""
        return planner.plan(tool, arguments, self.surface, self._results)

    def answer(self, tool: Tool, plan: Plan, echo: Any) -> tuple[Answer, list[Note]]:
        """`echo` is what else the answer holds, which counts towards the size of a page."""

        def work(session: Session) -> tuple[Answer, list[Note]]:
            answering = _Answering(tool, plan, echo, self.surface, session)
            return answering.body(), answering.notes

        body, notes = self.engine.run(plan.query, Deadline(self.timeout_s), work)
        if isinstance(plan.query, Find):
            body["result_ref"] = self._remember(plan.query.selection, notes)
        return body, notes

    def _remember(self, selection: Selection, notes: list[Note]) -> str | None:
        try:
            self._results.save(selection)
        except CallFailed as failure:
            logger.warning("%s %s", failure, failure.__cause__)
            message = f"{failure} This answer is complete, but it has no result_ref to build on."
            notes.append(Note(code="result_not_stored", message=message))
            return None
        return refs.to_result(selection.key)

    def close(self) -> None:
        self.engine.close()
        self._results.close()


class _Answering:
    def __init__(
        self, tool: Tool, plan: Plan, echo: Any, surface: Surface, session: Session
    ) -> None:
        self.notes: list[Note] = []
        self._tool = tool
        self._plan = plan
        self._echo = echo
        self._units = surface.units
        self._session = session

    def body(self) -> Answer:
        for field, referent in self._plan.referents.items():
            self._check_referent(field, referent)
        match query := self._plan.query:
            case Find():
                return self._features(query)
            case Measure():
                return self._measure(query)
            case Relate():
                return self._pairs(query)
            case Summarise():
                return self._summary(query)

    def _check_referent(self, field: str, referent: Selection) -> None:
        session, is_place = self._session, "among" not in field
        if is_place and referent.id is not None and session.has_geometry(referent):
            return
        for feature in referent.lineage().values():
            if feature.id is not None and not session.exists(feature):
                message = (
                    f"{feature.layer.name} has no feature with the id {wording.echo(feature.id)}. "
                    "Look the feature up again, and use the ref from that answer."
                )
                raise rejection(field, "unknown_ref", message)
        if not is_place or (referent.id is None and session.has_geometry(referent)):
            return
        problem = "This ref holds no feature with a geometry, so there is nothing to compare with."
        if referent.id is not None or isinstance(self._plan.query, Measure):
            raise rejection(field, "unknown_ref", f"{problem} Give another.")
        self._note("empty_ref", f"{field}: {problem}")

    def _features(self, query: Find) -> Answer:
        found = self._session.features(query)
        rows = self._fitted(bodies.features(query, found, self._units))
        if query.selection.relation:
            self._note_shapeless(query.selection)
        if not found.matched:
            self._note_near_miss(query.selection)
        return {"features": rows, **self._counts(rows, found.matched, query.page)}

    def _measure(self, query: Measure) -> Answer:
        if query.between_centroids:
            from geocontract.runtime import centroids

            one, other = (
                centroids.centroid(end, self._session) for end in (query.one, query.other)
            )
            metres = centroids.distance_m(one, other)
        else:
            metres = self._session.distance_m(query.one, query.other)
            if not metres:
                self._note_same_layer(query.one, query.other)
        return {self._units.distance_name: bodies.distances([metres], self._units)[0]}

    def _pairs(self, query: Relate) -> Answer:
        found = self._session.pairs(query)
        rows = self._fitted(bodies.pairs(query, found, self._units))
        self._note_shapeless(query.left, query.right)
        exact = found.matched <= limits.COUNTED_PAIRS
        counts = self._counts(rows, found.matched, query.page)
        counts["matched"] = min(found.matched, limits.COUNTED_PAIRS)
        return {"pairs": rows, **counts, "matched_is_exact": exact}

    def _summary(self, query: Summarise) -> Answer:
        found = self._session.summary(query)
        rows = self._fitted([bodies.group(query, group) for group in found.groups])
        if query.zones is not None or any(m.field.column is None for m in query.metrics):
            self._note_shapeless(query.selection)
        if not found.overall.count:
            self._note_near_miss(query.selection)
        return {
            "groups": rows,
            "overall": bodies.group(query, found.overall, is_overall=True),
            "returned": len(rows),
            "matched": found.matched,
            "truncated": len(rows) < found.matched,
        }

    def _fitted(self, rows: list[Answer]) -> list[Answer]:
        return bodies.fitted(rows, self._echo, self.notes)

    def _counts(self, rows: list[Answer], matched: int, page: Page) -> Answer:
        end = page.offset + len(rows)
        truncated, offset = end < matched, self._tool.arguments.members.get("offset")
        can_go_on = truncated and offset is not None and end <= (offset.max or 0)
        if truncated and not can_go_on:
            self._note("last_page", "There is more, but no further page. Narrow the call.")
        return {
            "returned": len(rows),
            "matched": matched,
            "truncated": truncated,
            "next_offset": end if can_go_on else None,
        }

    def _note_same_layer(self, one: Target, other: Target) -> None:
        if not (isinstance(one, Selection) and isinstance(other, Selection)):
            return
        if one.layer is other.layer and None in (one.id, other.id):
            message = (
                f"Both refs are of {one.layer.name}, and a feature that is in both is 0 from "
                "itself. The predicate nearest leaves it out."
            )
            self._note("same_layer", message)

    def _note_shapeless(self, *selections: Selection) -> None:
        for name, layer in {each.layer.name: each.layer for each in selections}.items():
            if count := self._session.shapeless(layer):
                message = f"Rows with no geometry were skipped; {name} has {count} in all."
                self._note("no_geometry", message)

    def _note_near_miss(self, selection: Selection) -> None:
        """Say so if a text filter that found nothing would have found something with `matches`."""
        for index, condition in enumerate(selection.where):
            field = condition.field
            if field.type != "string" or field.values or condition.op not in ("eq", "in"):
                continue
            texts = [condition.value] if condition.op == "eq" else condition.value
            # Empty text is a part of every value, so it would always seem a near miss.
            for text in list(dict.fromkeys(filter(None, texts)))[:_MOST_NEAR_MISSES]:
                where = list(selection.where)
                where[index] = replace(condition, op="matches", value=text)
                try:
                    found = self._session.exists(replace(selection, where=tuple(where)))
                except CallFailed:
                    return  # Advice is not worth losing the answer for.
                if found:
                    which = "that" if len(texts) == 1 else wording.echo(wording.literal(text))
                    message = f"No {field.name} is exactly {which}, but op matches finds some."
                    self._note("try_matches", message)
                    return

    def _note(self, code: str, message: str) -> None:
        self.notes.append(Note(code=code, message=message))
