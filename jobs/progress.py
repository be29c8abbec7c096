"""What a job tells its caller while it runs."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Progress:
    """Times the stages and logs. The command line's subclass draws bars."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str, total: int | None = None) -> Iterator[None]:
        """A named step of ``total`` units of work."""
        start = time.perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start

    def advance(self, units: int = 1) -> None:
        """Some of the current stage's work is done."""

    def say(self, message: str) -> None:
        """Something that the user should know."""
        logging.getLogger("dask_sk").info(message)
