"""An answer while it is put together: its session, its notes and its paging."""

from dataclasses import dataclass, field, replace
from typing import Any

from geocontract.backends.protocol import Session
from geocontract.contract import wording
from geocontract.contract.notes import Note
from geocontract.contract.surface import Surface, Tool
from geocontract.errors import CallFailed, rejection
from geocontract.operations import answer_rows
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Referent
from geocontract.query.queries import Page
from geocontract.query.selections import Condition, Selection

# Each value of an `in` that is tried with `matches` may cost a pass over the layer.
_MOST_NEAR_MISSES = 10


@dataclass
class Reply:
    tool: Tool
    surface: Surface
    session: Session
    heading: Answer
    """The rest of the answer, which counts towards the size of a page."""
    notes: list[Note] = field(default_factory=list)
    result: Selection | None = None
    """What the answer's `result_ref` will stand for."""

    def note(self, code: str, message: str) -> None:
        self.notes.append(Note(code=code, message=message))

    def check_referent(self, referent: Referent) -> None:
        session, path, selection = self.session, referent.path, referent.selection
        is_feature = selection.id is not None
        if referent.is_place and is_feature and session.has_geometry(selection):
            return
        for feature in selection.lineage().values():
            if feature.id is not None and not session.exists(feature):
                message = (
                    f"{feature.layer.name} has no feature with the id {wording.echo(feature.id)}. "
                    "Look the feature up again, and use the ref from that answer."
                )
                raise rejection(path, "unknown_ref", message)
        if not referent.is_place or (not is_feature and session.has_geometry(selection)):
            return
        problem = "This ref holds no feature with a geometry, so there is nothing to compare with."
        if is_feature or not referent.may_be_empty:
            raise rejection(path, "unknown_ref", f"{problem} Give another.")
        self.note("empty_ref", f"{path}: {problem}")

    def fitted(self, rows: list[Answer]) -> list[Answer]:
        return answer_rows.fitted(rows, self.heading, self.notes)

    def paging(self, rows: list[Any], matched: int, page: Page) -> Answer:
        end = page.offset + len(rows)
        truncated, offset = end < matched, self.tool.arguments.members.get("offset")
        can_go_on = truncated and offset is not None and end <= (offset.max or 0)
        if truncated and not can_go_on:
            self.note("last_page", "There is more, but no further page. Narrow the call.")
        return {
            "returned": len(rows),
            "matched": matched,
            "truncated": truncated,
            "next_offset": end if can_go_on else None,
        }

    def note_no_geometry(self, *selections: Selection) -> None:
        for name, layer in {each.layer.name: each.layer for each in selections}.items():
            if count := self.session.shapeless(layer):
                message = f"Rows with no geometry were skipped; {name} has {count} in all."
                self.note("no_geometry", message)

    def note_near_miss(self, selection: Selection) -> None:
        """Say so if a text filter that found nothing would have found something with `matches`."""
        for index, condition in enumerate(selection.where):
            if not isinstance(condition, Condition):
                continue
            field = condition.field
            if field.type != "string" or field.values or condition.op not in ("eq", "in"):
                continue
            texts = [condition.value] if condition.op == "eq" else condition.value
            # Empty text is a part of every value, so it would always seem a near miss.
            for text in list(dict.fromkeys(filter(None, texts)))[:_MOST_NEAR_MISSES]:
                where = list(selection.where)
                where[index] = replace(condition, op="matches", value=text)
                try:
                    found = self.session.exists(replace(selection, where=tuple(where)))
                except CallFailed:
                    return  # Advice is not worth losing the answer for.
                if found:
                    which = "that" if len(texts) == 1 else wording.echo(wording.literal(text))
                    message = f"No {field.name} is exactly {which}, but op matches finds some."
                    self.note("try_matches", message)
                    return
