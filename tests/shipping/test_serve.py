"""deploy/serve.py, on loopback."""

import gzip
import json
import os
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

import pytest
from services.needs import DEPLOY

LIMIT = 20_000


@pytest.fixture(scope="module")
def ask(package, site):
    """A function that sends a request, and gives the status and the JSON of its answer."""
    words = [package.__name__, "--port=0", f"--max-bytes={LIMIT}"]
    command, environment = [sys.executable, DEPLOY / "serve.py", *words], {"PYTHONPATH": str(site)}
    with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE) as server:

        def asked(body, path="/predict", headers=()):
            with closing(HTTPConnection(host, int(port))) as connection:
                connection.request("GET" if body is None else "POST", path, body, dict(headers))
                response = connection.getresponse()
                return response.status, json.load(response)

        try:
            host, port = server.stdout.readline().decode().partition("http://")[2].split(":")
            assert host == "127.0.0.1"
            yield asked
        finally:
            server.terminate()


def test_it_answers_as_the_package_does(ask, package):
    model, texts = package.load(), ["superb 좋은 영화", "awful \ud800", ""]
    assert ask(None, "/") == (200, {"task": "classify", "labels": model.labels})
    assert ask(json.dumps({"texts": texts})) == (200, {"predictions": model.predict(texts)})
    top = ask(json.dumps({"texts": texts, "top": 2}))[1]["top"]
    assert top == [list(map(list, model.top(text, 2))) for text in texts]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b'{"texts": [', "not JSON"),
        (b"\xff", "not JSON"),
        (b"[" * LIMIT, "not JSON"),
        (b'["superb"]', "Send an object"),
        (b'{"text": "superb"}', "Send an object"),
        (b'{"texts": "superb"}', "must be a list"),
        (json.dumps({"texts": [""] * 1001}), "up to 1000"),
        (b'{"texts": ["superb", 1]}', "Text 1 is 1"),
        (b'{"texts": [], "top": true}', "whole number"),
    ],
    ids=range(9),
)
def test_a_bad_request_is_told_why(ask, body, message):
    status, answer = ask(body)
    assert status == 400
    assert message in answer["error"]


@pytest.mark.parametrize(("size", "status"), [(LIMIT, 200), (LIMIT + 1, 413)])
def test_the_limit_holds_however_a_body_is_sent(ask, size, status):
    body = b'{"texts": ["superb"]}'.ljust(size)
    chunks = (body[at : at + 1000] for at in range(0, size, 1000))
    packed = ask(gzip.compress(body), headers={"Content-Encoding": "gzip"})
    assert [ask(body)[0], ask(chunks)[0], packed[0]] == [status] * 3
