"""How long a job's solves have still to go, from how fast their residuals have fallen."""

from time import monotonic

from dask_sk.jobs.forms.solving import Workload

# Before this share of the work, its pace says little.
_LEAST_SHARE = 0.02


class Forecast:
    """Work is counted in columns, each times the factors of e by which its residual must fall."""

    def __init__(self, workload: Workload) -> None:
        self._left = float(sum(each.columns * each.depth for each in workload.solves))
        self._done = self._seconds = self._searched = 0.0
        self._search = workload.search[0] if workload.search else 0.0
        self._last = monotonic()

    def note(self, work: float, is_search: bool) -> float | None:
        """After a pass that did this much, the seconds that are left, if they can be told."""
        now = monotonic()
        spent, self._last = now - self._last, now
        self._done, self._seconds = self._done + work, self._seconds + spent
        # A search may go on to its deadline, and is no part of the solves that are foreseen.
        self._searched += spent * is_search
        self._left = max(self._left - work * (not is_search), 0)
        if self._done <= _LEAST_SHARE * self._left:
            return None
        searching = max(self._search - self._searched, 0) * is_search
        return self._left * self._seconds / self._done + searching
