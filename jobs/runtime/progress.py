"""What a job tells its caller while it runs."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


class Progress:
    """Times the stages and logs. The command line's subclass draws bars."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def stage(self, name: str, total: int | None = None) -> Iterator[None]:
        """A named step of ``total`` units of work."""
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start

    def gather(self, name: str, results: Iterable[T], total: int) -> list[T]:
        """A stage in which each result is a unit of work."""
        gathered = []
        with self.stage(name, total):
            for result in results:
                gathered.append(result)
                self.advance()
        return gathered

    def divide(self, name: str, busy: Mapping[str, float]) -> None:
        """Share a stage's time among the steps that overlapped in it, as their tasks were busy."""
        spent, total = self.seconds.pop(name), sum(busy.values()) or 1
        for step, seconds in busy.items():
            self.seconds[step] += spent * seconds / total

    def advance(self, units: int = 1) -> None:
        """Record that some of the current stage's work is done."""

    def foresee(self, seconds: float | None) -> None:
        """How long the current stage, whose units are passes, has to go, if that can be told."""

    def say(self, message: str) -> None:
        """Tell the user something."""
        logging.getLogger("dask_sk").info(message)
