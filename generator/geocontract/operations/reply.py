"""An answer while it is put together: its session, its notes and its paging."""

from dataclasses import dataclass, field
from typing import Any

from geocontract.backends.protocol import Session
from geocontract.contract import wording
from geocontract.contract.notes import Note
from geocontract.contract.surface import Surface, Tool
from geocontract.errors import rejection
from geocontract.operations import answer_rows
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Referent
from geocontract.query.selections import Page, Shape, Target


@dataclass
class Reply:
    tool: Tool
    surface: Surface
    session: Session
    heading: Answer
    """The rest of the answer, which counts towards the size of a page."""
    notes: list[Note] = field(default_factory=list)
    result: Target | None = None
    """What the answer's `result_ref` will stand for."""

    def note(self, code: str, message: str) -> None:
        self.notes.append(Note(code=code, message=message))

    def check_referent(self, referent: Referent) -> None:
        session, path, selection = self.session, referent.path, referent.selection
        for step in selection.lineage().values():
            for name, digest in step.numbering.items():
                if session.numbering(self.surface.layers[name]) != digest:
                    message = f"This result has lapsed, as the file of {name} has changed."
                    raise rejection(path, "unknown_ref", f"{message} Repeat its calls.")
        is_feature = selection.id is not None
        if (
            not referent.many
            and (count := session.count(selection)) != 1
            and (count or not is_feature)
        ):
            message = f"This must stand for exactly one feature, and holds {count}. Give one's ref."
            raise rejection(path, "unknown_ref", message)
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

    def page_of(self, rows: list[Answer], beside: Any = None) -> list[Answer]:
        return answer_rows.within_page_size(rows, [self.heading, beside], self.notes)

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

    def count(self, target: Target) -> int:
        if isinstance(target, Shape) or target.id is not None:
            return 1
        return self.session.count(target)
