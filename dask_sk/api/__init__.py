"""Each command as a function of the same name."""

from collections.abc import Callable
from typing import Any, TypeVar

from dask_sk.jobs.runtime.session import Session
from dask_sk.options.declaring import takes
from dask_sk.options.faces import SessionOptions

R = TypeVar("R")


def command(kind: type[SessionOptions]) -> Callable[[Callable[..., R]], Callable[..., R]]:
    """Make ``function(session, options, ...)`` public: each call gets a session of its own.

    The command line unwraps it, and passes in a session that has the terminal.
    """

    def call(function: Callable[..., R], options: SessionOptions, *arguments: Any) -> R:
        with Session(options.cluster, options.store) as session:
            return function(session, options, *arguments)

    return takes(kind, call)
