"""Progress on standard error: a bar while a stage runs, and a line when it ends."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from dask_sk.errors import without_secrets
from dask_sk.jobs.runtime.progress import Progress
from dask_sk.messages import printable, show_seconds

_LOG_SECONDS = 60


@dataclass
class _Stage:
    name: str
    total: int | None
    done: int = 0
    counts_passes: bool = False
    foreseen: float | None = None  # the seconds that are left
    start: float = field(default_factory=time.perf_counter)

    @property
    def spent(self) -> float:
        return time.perf_counter() - self.start

    @property
    def left(self) -> float | None:
        if self.total and self.done:
            return self.spent * max(self.total / self.done - 1, 0)
        return self.foreseen

    def __str__(self) -> str:
        count = "pass " * self.counts_passes + f"{self.done:,}"
        parts = [f"{count} of {self.total:,}" if self.total else count] * bool(self.done)
        parts.append(show_seconds(self.spent))
        parts += [] if self.left is None else [f"about {show_seconds(self.left)} left"]
        return ", ".join(parts)

    def __rich__(self) -> Table:
        total = None if self.left is None else self.spent + self.left
        line = Table.grid(padding=(0, 1))
        line.add_row(f"  {self.name}", ProgressBar(total, self.spent, width=24), str(self))
        return line


class Bars(Progress):
    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False)
        self._running: list[_Stage] = []
        self._logged = time.monotonic()

    @contextmanager
    def stage(self, name: str, total: int | None = None) -> Iterator[None]:
        stage = _Stage(name, total)
        display = Live(stage, console=self._console, transient=True, redirect_stdout=False)
        drawn = self._console.is_interactive and not self._running
        self._running.append(stage)
        try:
            if drawn:
                display.start(refresh=True)
            with super().stage(name, total):
                yield
        finally:
            self._running.pop()
            if drawn:
                display.stop()
        self.say(f"  {name:<20}{show_seconds(stage.spent):>10}")

    def advance(self, units: int = 1) -> None:
        if not self._running:
            return
        stage = self._running[-1]
        stage.done += units
        # A log file gets no bar, but should show that a long stage is alive.
        if not self._console.is_interactive and time.monotonic() > self._logged + _LOG_SECONDS:
            self.say(f"  {stage.name}: {stage}")

    def foresee(self, seconds: float | None) -> None:
        for stage in self._running[-1:]:
            stage.counts_passes, stage.foreseen = True, seconds

    def say(self, message: str) -> None:
        self._console.print(printable(without_secrets(message)), soft_wrap=True)
        self._logged = time.monotonic()
