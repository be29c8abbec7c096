"""Progress on standard error: a bar while a stage runs, and a line when it ends."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from dask_sk.jobs.runtime.progress import Progress
from dask_sk.showing import printable, without_secrets
from dask_sk.units import show_seconds

_LOG_SECONDS = 60


class Bars(Progress):
    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False)
        self._running: list[tuple[bars.Progress, bars.Task]] = []
        self._logged = time.monotonic()

    @contextmanager
    def stage(self, name: str, total: int | None = None) -> Iterator[None]:
        display = bars.Progress(
            bars.TextColumn("{task.description}"),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeElapsedColumn(),
            bars.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )
        display.add_task(name, total=total)
        drawn = self._console.is_interactive and not self._running
        self._running.append((display, display.tasks[0]))
        start = time.perf_counter()
        try:
            if drawn:
                display.start()
            with super().stage(name, total):
                yield
        finally:
            self._running.pop()
            if drawn:
                display.stop()
        self.say(f"  {name:<20}{show_seconds(time.perf_counter() - start):>10}")

    def advance(self, units: int = 1) -> None:
        if not self._running:
            return
        display, task = self._running[-1]
        display.advance(task.id, units)
        # A log file gets no bar, but should show that a long stage is alive.
        if not self._console.is_interactive and time.monotonic() > self._logged + _LOG_SECONDS:
            total = "" if task.total is None else f" of {task.total:,.0f}"
            self.say(f"  {task.description}: {task.completed:,.0f}{total}")

    def say(self, message: str) -> None:
        self._console.print(printable(without_secrets(message)), soft_wrap=True)
        self._logged = time.monotonic()
