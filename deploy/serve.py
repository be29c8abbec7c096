#!/usr/bin/env python3
"""Serve a model that `dask-sk package` wrote. It needs the model's wheel and aiohttp.

POST {"texts": ["..."]} to /predict, with "top": K for the likeliest labels too. GET / describes
the model. There is no TLS and no login, so put a proxy in front before others can reach it.
"""

import argparse
import asyncio
import importlib
import json
import socket
from collections.abc import Callable
from typing import Any

from aiohttp import web

# An answer can be far larger than its request, so the limit on bytes does not bound it.
MAX_TEXTS, MAX_TOP = 1000, 100


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("name", help="the name that the model was packaged under")
    add("--host", default="127.0.0.1", help="the IPv4 address to listen on")
    add("--port", type=int, default=8000, help="the port, or 0 for any free one")
    add("--max-bytes", type=int, default=1_000_000, help="the largest body of a request")
    options = parser.parse_args()
    if options.max_bytes < 1:
        parser.error(f"--max-bytes is {options.max_bytes}, and the least is 1")
    return options


def parse_request(body: bytes) -> tuple[list[str], int]:
    try:
        asked = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"The body is not JSON: {error}.") from error
    if not isinstance(asked, dict) or asked.keys() - {"top"} != {"texts"}:
        raise ValueError('Send an object such as {"texts": ["A superb film"], "top": 2}.')
    texts, top = asked["texts"], asked.get("top", 0)
    if not isinstance(texts, list) or len(texts) > MAX_TEXTS:
        raise ValueError(f'"texts" must be a list of up to {MAX_TEXTS} strings.')
    if type(top) is not int or not 0 <= top <= MAX_TOP:
        raise ValueError(f'"top" must be a whole number from 0 to {MAX_TOP}.')
    return texts, top


def answer(model: Any, body: bytes) -> dict[str, Any]:
    texts, top = parse_request(body)
    answers = {"predictions": model.predict(texts)}
    return answers | {"top": [model.top(text, top) for text in texts]} if top else answers


@web.middleware
async def errors_as_json(request: web.Request, handler: Callable) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPClientError as error:
        return web.json_response({"error": error.text}, status=error.status)
    # The model's InputError is a ValueError too.
    except (ValueError, web.RequestPayloadError) as error:
        return web.json_response({"error": str(error)}, status=400)


def application(model: Any, max_bytes: int) -> web.Application:
    async def describe(_: web.Request) -> web.Response:
        return web.json_response({"task": model.task, "labels": model.labels})

    async def predict(request: web.Request) -> web.Response:
        # In a thread, so that a long request does not hold up the others.
        return web.json_response(await asyncio.to_thread(answer, model, await request.read()))

    # aiohttp counts the bytes as they come, so the limit holds for chunked and compressed bodies.
    app = web.Application(client_max_size=max_bytes, middlewares=[errors_as_json])
    app.add_routes([web.get("/", describe), web.post("/predict", predict)])
    return app


def main() -> None:
    options = parse_options()
    app = application(importlib.import_module(options.name).load(), options.max_bytes)
    listener = socket.create_server((options.host, options.port))
    host, port = listener.getsockname()
    print(f"Serving {options.name} at http://{host}:{port}", flush=True)
    web.run_app(app, sock=listener, print=None)


if __name__ == "__main__":
    main()
