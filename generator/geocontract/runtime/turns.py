"""A model's turn: its tool calls, and what its stop reason means for them and for the loop."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from geocontract.contract import wording
from geocontract.errors import CallFailed, GeocontractError, IncompleteTurn, rejection

Stop = Literal["normal", "cut", "paused", "pending", "failed"]

# In lower case, and for all providers at once, since gateways pass each other's reasons on.
# Any other reason counts as failed, so that a new one never runs a call.
_REASONS: dict[Stop, tuple[str, ...]] = {
    "normal": (
        *("stop", "end_turn", "stop_sequence", "completed", "eos", "eos_token"),
        *("tool_calls", "function_call", "tool_use", "requires_action"),
    ),
    # Arguments that come already parsed show no sign of a cut, and may even be valid.
    "cut": (
        *("length", "model_length", "max_tokens", "max_output_tokens", "incomplete"),
        *("model_context_window_exceeded", "malformed_tool_use", "malformed_function_call"),
    ),
    # The turn goes back as it is, and the model carries on.
    "paused": ("pause_turn", "compaction"),
    "pending": ("queued", "in_progress", "continuation", "requires_continuation"),
}
_STOPS = {reason: stop for stop, reasons in _REASONS.items() for reason in reasons}


@dataclass(frozen=True)
class ToolCall:
    id: str | None
    name: Any
    arguments: Any
    is_ours: bool = True
    """False for a call to some other part of the application, which is left alone."""
    echo: Mapping[str, Any] = field(default_factory=dict)
    """Keys of the call that its result repeats."""


@dataclass(frozen=True)
class Turn:
    calls: list[ToolCall]
    reason: Any = None
    """The provider's stop reason, as text or as a member of its SDK's enumeration."""
    is_live: bool = False
    """From Gemini's Live API, which takes results with no message around them."""

    @property
    def ours(self) -> list[ToolCall]:
        return [call for call in self.calls if call.is_ours]

    @property
    def _reason(self) -> str:
        return wording.echo(str(getattr(self.reason, "value", self.reason)))

    @property
    def stop(self) -> Stop:
        return _STOPS.get(self._reason.lower(), "failed") if self.reason else "normal"

    def refusal(self) -> GeocontractError | None:
        """Why none of the turn's calls may run, if so."""
        if self.stop == "normal":
            return None
        why = f"This call was not run, because its turn stopped with `{self._reason}`."
        if self.stop == "cut":
            return rejection("arguments", "malformed_json", f"{why} Send it again, whole.")
        return CallFailed("denied" if self.stop == "failed" else "unavailable", why)

    def is_final(self) -> bool:
        if self.stop == "paused" or (self.calls and self.stop in ("normal", "cut")):
            return False
        if self.stop == "normal":
            return True
        state = "is not complete yet" if self.stop == "pending" else "ended without an answer"
        raise IncompleteTurn(f"the model's turn {state}: `{self._reason}`", self._reason)
