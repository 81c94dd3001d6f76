"""Plans calls, and runs them on whichever backend holds the data."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from geocontract.backends.deadline import Deadline
from geocontract.backends.protocol import FULL_ACCESS, Access, Backend, Session
from geocontract.contract import refs
from geocontract.contract.notes import Note
from geocontract.contract.surface import Surface, Tool
from geocontract.declarations.validator import check_with_results
from geocontract.errors import CallFailed
from geocontract.operations import advice
from geocontract.operations.answer_rows import Answer
from geocontract.operations.planner import Plan, Planner
from geocontract.operations.registry import operation_of
from geocontract.operations.reply import Reply
from geocontract.query.selections import Target
from geocontract.runtime.results import Results
from geocontract.runtime.scope import Grant

T = TypeVar("T")

logger = logging.getLogger("geocontract")


@dataclass
class Executor:
    surface: Surface
    backend: Backend
    results: Results
    timeout_s: float
    access: Access = FULL_ACCESS

    def under(self, grant: Grant, surface: Surface) -> "Executor":
        """For one caller, who sees `surface`. The backend and the store are shared."""
        results = Results(self.results.store, surface, grant.owner, grant.audience)
        access = replace(grant.access, layers=surface.layers)
        return Executor(surface, self.backend, results, self.timeout_s, access)

    def plan(self, tool: Tool, arguments: dict[str, Any]) -> Plan | None:
        """Reads stored results, which are queries, but no data."""
        planner = Planner(tool, tool.fixed | arguments, self.surface, self.results.load)
        query = operation_of(tool).plan(planner)
        if planner.results:
            check_with_results(tool, self.surface, arguments, planner.results)
        # Only the backend can tell a scope that is wrong, which denies a handler's call too.
        needs_data = planner.referents or not tool.has_handler or self.access != FULL_ACCESS
        return Plan(query, planner.referents) if needs_data else None

    def run(self, plan: Plan, work: Callable[[Session], T]) -> T:
        return self.backend.run(plan.query, Deadline(self.timeout_s), work, self.access)

    def answer(self, tool: Tool, plan: Plan, heading: Answer) -> tuple[Answer, list[Note]]:
        answer = operation_of(tool).answer

        def work(session: Session) -> tuple[Answer, Reply]:
            reply = Reply(tool, self.surface, session, heading)
            for referent in plan.referents:
                reply.check_referent(referent)
                advice.on_earlier_locations(reply, referent.selection)
            body = answer(plan.query, reply) if answer else {}
            reply.result = reply.result and _dated(reply.result, session)
            return body, reply

        body, reply = self.run(plan, work)
        if reply.result:
            body["result_ref"] = self._store(reply.result, reply)
        notes = [*reply.notes, *reply.session.notes]
        return body, [note for at, note in enumerate(notes) if note not in notes[:at]]

    def _store(self, selection: Target, reply: Reply) -> str | None:
        try:
            return refs.to_result(self.results.save(selection))
        except CallFailed as failure:
            logger.warning("%s %s", failure, failure.__cause__)
            message = f"{failure} This answer is complete, but it has no result_ref to build on."
            reply.note("result_not_stored", message)
            return None

    def close(self) -> None:
        self.backend.close()
        self.results.close()


def _dated(result: Target, session: Session) -> Target:
    """A row number means another feature once its file has changed, so the result must lapse."""
    layers = {
        step.layer.name: step.layer for step in result.lineage().values() if step.id is not None
    }
    digests = {
        name: digest for name, layer in layers.items() if (digest := session.numbering(layer))
    }
    return replace(result, numbering=digests) if digests else result
