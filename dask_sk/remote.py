"""File systems at URLs: giving up on a server that hangs, and telling an outage from a mistake."""

import asyncio
import logging
import math
import random
import shutil
import socket
import tempfile
import time
import weakref
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from os import environ
from typing import Any

from dask_sk.leftovers import temporary_prefix

# Seconds. A request may take longer than the first while the server still answers others.
PATIENCE, _LONGEST = 15.0, 35.0
_WEB_WAIT = 60  # seconds, for a web server that says nothing
_SLOWEST_UPLOAD = 20_000  # bytes a second
# For a minute after a hang, retries and clean-ups do not each wait as long again.
_SHORT_PATIENCE, _WARY_SECONDS = 2.0, 60.0
_hangs: list[float] = []
# A request goes on for so long while S3 answers 503, unless the user has limited the attempts.
_BUSY_SECONDS, _said_busy = 120.0, [-math.inf]
_OUTAGES = {
    *("ConnectionError", "TimeoutError", "HTTPClientError", "ResponseStreamingError"),
    *("ClientConnectionError", "ClientPayloadError", "IncompleteReadError"),
}


class HungError(OSError):
    """A server has stopped answering."""


def is_s3(url: str) -> bool:
    return url.startswith(("s3://", "s3a://"))


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def web_filesystem() -> Any:
    """Reading seeks, which many servers do not allow, so files are kept in a temporary folder."""
    import fsspec
    from aiohttp import ClientTimeout

    web = fsspec.filesystem("http", timeout=ClientTimeout(connect=_WEB_WAIT, sock_read=_WEB_WAIT))
    kept = tempfile.mkdtemp(prefix=temporary_prefix())
    cached = fsspec.filesystem("simplecache", fs=web, cache_storage=kept, skip_instance_cache=True)
    weakref.finalize(cached, shutil.rmtree, kept, ignore_errors=True)
    return cached


def open_filesystem(url: str, **options: Any) -> tuple[Any, str]:
    """As `fsspec.core.url_to_fs`."""
    from fsspec.core import url_to_fs

    if not is_s3(url):
        return url_to_fs(url, **options)
    # Otherwise s3fs asks for a file's size before each read, and may read it in pieces.
    system, path = url_to_fs(url, max_concurrency=1, **options)
    # botocore's timeouts multiply with its retries and s3fs's, and never end a blocked upload.
    if "_call_s3" not in vars(system):
        # A probe has connections of its own, so that it does not queue behind slow uploads.
        prober = url_to_fs(url, max_concurrency=2, **options)[0]
        system._call_s3 = partial(_watched, system, prober)
    return system, path


@dataclass
class _Request:
    start: float
    answered: float | None = None  # when the server last replied to one of its attempts


_request = ContextVar[_Request]("request")


def _after_attempt(response: Any = None, **_: Any) -> float | None:
    """botocore asks for the seconds until another attempt. Its own answer comes first."""
    if response is None or (request := _request.get(None)) is None:
        return None
    is_busy, is_first = response[0].status_code == 503, request.answered is None
    request.answered = time.monotonic()
    if is_busy and is_first and request.answered > _said_busy[0] + _BUSY_SECONDS:
        _said_busy[0] = request.answered
        logging.getLogger("dask_sk").warning("Waiting for S3, which says that it is too busy.")
    goes_on = request.answered < request.start + _BUSY_SECONDS and "AWS_MAX_ATTEMPTS" not in environ
    return random.uniform(1, 5) if is_busy and goes_on else None


async def _watched(system: Any, prober: Any, *arguments: Any, **keywords: Any) -> Any:
    events = (await system.set_session()).meta.events
    events.register_last("needs-retry.s3", _after_attempt, unique_id="dask-sk")
    _request.set(times := _Request(time.monotonic()))
    is_wary = bool(_hangs) and times.start < _hangs[0] + _WARY_SECONDS
    patience = min(_SHORT_PATIENCE, PATIENCE) if is_wary else PATIENCE
    sending = len(keywords.get("Body", b"")) / _SLOWEST_UPLOAD
    deadline = times.start + (patience if is_wary else _LONGEST) + sending
    call = type(system)._call_s3(system, *arguments, **keywords)
    tasks = [request := asyncio.ensure_future(call)]
    try:
        while not (await asyncio.wait([request], timeout=patience / 3))[0]:
            # It waits between attempts, each of which the server has answered.
            if times.answered and time.monotonic() < times.answered + _LONGEST + sending:
                continue
            probe = prober._call_s3("head_bucket", Bucket=keywords.get("Bucket", ""))
            # Even a refusal is an answer.
            tasks[1:] = [asyncio.gather(probe, return_exceptions=True)]
            how: Any = {"timeout": patience * 2 / 3, "return_when": asyncio.FIRST_COMPLETED}
            answered, _ = await asyncio.wait(tasks, **how)
            if not request.done() and (not answered or time.monotonic() > deadline):
                _hangs[:] = _hangs if is_wary else [time.monotonic()]
                raise HungError("the server does not answer")
        _hangs.clear()
        return request.result()
    finally:
        for task in tasks:
            task.cancel()
            task.add_done_callback(lambda done: done.cancelled() or done.exception())


def s3_response(error: BaseException) -> dict[str, Any]:
    """What the server said, which s3fs hides behind a built-in error."""
    responses = (getattr(each, "response", None) for each in _chain(error))
    return next((each for each in responses if isinstance(each, dict)), {})


def is_outage(error: BaseException) -> bool:
    """Whether a server or the network failed, rather than refused. An unknown host is a mistake."""
    chain = list(_chain(error))
    if any(isinstance(e, socket.gaierror) and e.errno == socket.EAI_NONAME for e in chain):
        return False
    statuses = [getattr(each, "status", 0) for each in chain]
    statuses.append(s3_response(error).get("ResponseMetadata", {}).get("HTTPStatusCode"))
    # By name, since each library has errors of its own and may not be installed.
    kinds = {kind.__name__ for each in chain for kind in type(each).__mro__}
    is_busy = any(isinstance(each, int) and (each >= 500 or each == 429) for each in statuses)
    return is_busy or not kinds.isdisjoint({*_OUTAGES, HungError.__name__})


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = []
    while error is not None and error not in seen:
        yield error
        seen.append(error)
        error = error.__cause__ or error.__context__
