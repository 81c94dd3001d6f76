"""The calls of a tally in the order of time, which need not be that of the log."""

import numpy as np

from geocontract.logs.change_points import Indexes
from geocontract.logs.reader import STATUSES
from geocontract.logs.tally import UNKNOWN_TOOL, Tally


class Timeline:
    """A call is identified here by its position in order of time."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        # A stable sort takes linear time on what is nearly in order.
        order = np.argsort(np.asarray(tally.times), kind="stable")
        self.times = np.asarray(tally.times)[order]
        self.durations = np.asarray(tally.durations)[order]
        self.statuses = np.asarray(tally.statuses)[order]
        self.versions = np.asarray(tally.versions)[order]
        tools = np.asarray(tally.tools)[order]
        self.calls = {name: np.flatnonzero(tools == n) for name, n in tally.tool_numbers.items()}
        self._ranks = np.empty_like(order)
        self._ranks[order] = np.arange(len(order))
        self._version_names = list(tally.version_numbers)

    def rated_calls(self, tool: str) -> Indexes:
        """The calls that a rate is taken over. Any call at all could have named no tool."""
        return np.arange(len(self.times)) if tool == UNKNOWN_TOOL else self.calls[tool]

    def rejected(self, tool: str, field: str) -> Indexes:
        return np.sort(self._ranks[np.asarray(self.tally.rejections[tool, field].calls)])

    def with_status(self, status: str, calls: Indexes) -> Indexes:
        return np.compress(self.statuses[calls] == STATUSES.index(status), calls)

    def releases(self, calls: Indexes) -> Indexes:
        """Where among `calls` each version is first seen."""
        return np.unique(self.versions[calls], return_index=True)[1]

    def version(self, call: int) -> str:
        return self._version_names[int(self.versions[call])]
