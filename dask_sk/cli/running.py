"""Running a command: its progress, its result, its errors and its exit status."""

import json
import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer

from dask_sk.errors import CorpusWarning, DaskSKError, InputError, without_secrets
from dask_sk.messages import printable

_RESUME = (
    "Stopped. With --store, or predicting into a folder, the same command continues from here."
)


def run(job: Callable, show: Callable[[Any], None], as_json: bool, output: str | None) -> None:
    """Run ``job`` with the terminal's `Progress`, and print its result or its error."""
    is_closed = sys.stdout is None
    _stand_in_for_closed_streams()
    with _exit_status():
        from dask_sk.cli.progress import Bars

        if is_closed and (as_json or output == "-"):
            raise InputError("Standard output is closed, so the result would be lost. Open it.")
        if as_json and output == "-":
            raise InputError("--json needs standard output to itself. Give --output FILE.")
        bars = Bars()
        with _warnings_as_messages(bars.say) as warned:
            result = job(bars)
        if as_json:
            print(json.dumps({**result, "warnings": warned}))
        else:
            show(result)
        sys.stdout.flush()
    if result.get("refusal") or not result.get("ok", True):
        raise typer.Exit(2 if result.get("refusal") else 1)


def _stand_in_for_closed_streams() -> None:
    """Open a null device for each closed stream, or the next file would get its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
            os.set_inheritable(getattr(sys, name).fileno(), True)


@contextmanager
def _warnings_as_messages(say: Callable[[str], None]) -> Iterator[list[str]]:
    warned: list[str] = []

    def show(message: Any, *_: Any, **__: Any) -> None:
        if (text := without_secrets(message)) not in warned:
            warned.append(text)
            say(f"Warning: {text}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", CorpusWarning)
        warnings.filterwarnings("ignore", "Sending large graph")
        warnings.showwarning = show
        # dask logs tracebacks for the faults that it recovers from or that we report.
        for name in ("distributed", "distributed.client", "tornado.application"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        yield warned


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which unwinds a job just as Ctrl-C does."""


def _terminate(*_: Any) -> None:
    raise _Terminated


@contextmanager
def _exit_status() -> Iterator[None]:
    """Exit with 2 for a mistake in the command, 1 for a fault, or 128 plus a signal's number."""
    previous = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
        return
    except DaskSKError as error:
        message, status = f"Error: {error}", 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt as stop:
        message, status = _RESUME, 143 if isinstance(stop, _Terminated) else 130
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted; Python would complain as it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(141) from None
    except (OSError, MemoryError) as error:
        message, status = f"Error: {str(error) or 'Out of memory.'}", 1
    finally:
        signal.signal(signal.SIGTERM, previous)
    print(printable(without_secrets(message)), file=sys.stderr)
    raise typer.Exit(status)
