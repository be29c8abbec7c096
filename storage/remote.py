"""File systems at URLs: giving up on a server that hangs, and telling an outage from a mistake."""

import logging
import math
import random
import shutil
import socket
import tempfile
import time
import weakref
from collections.abc import Iterator
from os import environ
from typing import Any

from dask_sk.storage.temporary import temporary_prefix

# Seconds for which a server may say nothing. S3 gets two attempts.
_S3_WAIT, _WEB_WAIT = 15, 60
# Just after a hang, the retries of tasks and the clean-up do not each wait as long again.
_PAUSE_SECONDS = 5
# S3 answers 503 when it is busy. Each attempt follows a pause of about three seconds.
_BUSY_ATTEMPTS = 40
_last = {"hang": -math.inf, "busy": -math.inf}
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
    """An HTTP file system that keeps files on disk, since many servers do not allow seeking."""
    import fsspec
    from aiohttp import ClientTimeout

    web = fsspec.filesystem("http", timeout=ClientTimeout(connect=_WEB_WAIT, sock_read=_WEB_WAIT))
    kept = tempfile.mkdtemp(prefix=temporary_prefix())
    cached = fsspec.filesystem("simplecache", fs=web, cache_storage=kept, skip_instance_cache=True)
    weakref.finalize(cached, shutil.rmtree, kept, ignore_errors=True)
    return cached


def open_filesystem(url: str, **options: Any) -> tuple[Any, str]:
    """A URL's file system and its path there. Requests to S3 get timeouts."""
    from fsspec.core import url_to_fs

    if not is_s3(url):
        return url_to_fs(url, **options)
    timeouts = {"connect_timeout": _S3_WAIT, "read_timeout": _S3_WAIT}
    # botocore's timeouts begin once a request is sent, so the socket's ends a blocked upload.
    config = timeouts | {"connector_args": {"socket_factory": _socket}}
    # With more concurrency, s3fs asks for a file's size before each read.
    system, path = url_to_fs(url, max_concurrency=1, config_kwargs=config, **options)
    if system.session is None:
        from aiobotocore.session import AioSession

        session = AioSession(**system.kwargs)
        session.register("before-send.s3", _before_attempt)
        session.register("needs-retry.s3", _after_attempt)
        system.session = session
    return system, path


def _socket(address: tuple) -> socket.socket:
    made = socket.socket(*address[:3])
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(1000 * _S3_WAIT))
    return made


def _before_attempt(request: Any, **_: Any) -> None:
    # No timeout covers the wait for "100 Continue". The header is not signed, so it can go.
    request.headers.pop("Expect", None)
    if time.monotonic() < _last["hang"] + _PAUSE_SECONDS:
        raise HungError("the server does not answer")


def _after_attempt(attempts: int, response: Any, caught_exception: Any, **_: Any) -> float | None:
    """The seconds until another attempt, or None to leave that to botocore."""
    # Raising stops both botocore's retries and s3fs's, which would multiply the wait.
    if attempts > 1 and any(isinstance(each, TimeoutError) for each in _chain(caught_exception)):
        _last["hang"] = time.monotonic()
        raise HungError("the server does not answer") from None
    if response is None or response[0].status_code != 503 or "AWS_MAX_ATTEMPTS" in environ:
        return None
    if time.monotonic() > _last["busy"] + 3 * _BUSY_ATTEMPTS:
        _last["busy"] = time.monotonic()
        logging.getLogger("dask_sk").warning("Waiting for S3, which says that it is too busy.")
    return random.uniform(1, 5) if attempts < _BUSY_ATTEMPTS else None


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
