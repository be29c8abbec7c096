"""What goes wrong only with S3."""

from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import Thread

import numpy as np
import pytest
import s3fs
from services.waiting import wait_for

from dask_sk import open_kernel
from dask_sk.errors import InterruptedJobError
from dask_sk.storage import remote
from dask_sk.storage.folder import Folder
from dask_sk.storage.groups import arrays_among

pytestmark = pytest.mark.slow


def commands(reviews, url):
    """Commands that each meet ``url`` first, in another way."""
    return [
        ["kernel", reviews, "--store", f"{url}/store"],
        ["train", reviews, "--model", f"{url}/model"],
        ["study", reviews, "--output", f"{url}/report"],
        ["predict", f"{url}/model", reviews],
        ["status", f"{url}/store"],
    ]


def assert_refused_before_work(cli, commands, words):
    for command in commands:
        ran = cli(*command)
        assert ran.status == 2, ran.err
        assert ran.err.startswith("Error:"), ran.err
        assert words in ran.err


def test_a_missing_bucket_is_named(cli, bucket, reviews):
    url = f"{bucket}-absent"
    assert_refused_before_work(cli, commands(reviews, url), f"The bucket of {url}")


@pytest.mark.parametrize("name", ["Bad_Name", "bad name"])
def test_an_impossible_bucket_is_not_taken_for_an_outage(cli, bucket, reviews, name):
    ran = cli("kernel", reviews, "--store", f"s3://{name}/store")
    assert (ran.status, "name" in ran.err) == (2, True), ran.err


@pytest.mark.parametrize(
    "settings",
    [
        {"AWS_SECRET_ACCESS_KEY": "wrong-secret"},
        {"AWS_ACCESS_KEY_ID": "wrong-user"},
        {"AWS_SECRET_ACCESS_KEY": None},
        {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None},
    ],
    ids=["wrong secret", "wrong user", "half", "none"],
)
def test_bad_credentials_are_named(cli, bucket, reviews, s3_setting, settings):
    for name, value in settings.items():
        s3_setting(name, value)
    assert_refused_before_work(cli, commands(reviews, bucket), "Check the credentials")
    unreadable = cli("plan", f"{bucket}/reviews.csv")
    assert (unreadable.status, "cannot be read" in unreadable.err) == (2, True), unreadable.err


def test_an_output_in_a_missing_bucket_is_refused_before_work(cli, bucket, reviews, tmp_path):
    assert cli("train", reviews, "--model", tmp_path / "model").status == 0
    command = ["predict", tmp_path / "model", reviews, "--output", f"{bucket}-absent/out.csv"]
    assert_refused_before_work(cli, [command], "The bucket of")


def test_a_job_continues_after_an_outage(cli, shell, s3_server, bucket, s3_setting, reviews):
    s3_setting("AWS_MAX_ATTEMPTS", "1")
    store, options = f"{bucket}/store", ["--ngrams", 5, "--tile-size", 40, "--json"]
    command = ["kernel", reviews, "--store", store, "--workers", 1, *options]
    counts = Folder(f"{store}/counts")

    def finished_tiles():
        return len(arrays_among(counts.sizes()))

    with ThreadPoolExecutor() as pool:
        job = pool.submit(shell, *command)
        wait_for(lambda: job.done() or finished_tiles() >= 2)
        s3_server.kill()
        try:
            stopped = job.result()
            with pytest.raises(InterruptedJobError):
                counts.read("an outage is not a missing file")
        finally:
            s3_server.start()
    assert stopped.status == 1, stopped.err
    assert f"Error: The storage at {store} failed" in stopped.err
    assert "run the same command again" in stopped.err
    assert "Traceback" not in stopped.err

    kept = finished_tiles()
    resumed = shell(*command).json
    assert (resumed["tiles_reused"], resumed["tiles_computed"]) == (kept, 21 - kept)
    undisturbed = reviews.with_name("store")
    assert cli("kernel", reviews, "--store", undisturbed, *options).status == 0
    np.testing.assert_array_equal(open_kernel(store).compute(), open_kernel(undisturbed).compute())


def test_a_hung_server_stops_a_job_within_a_minute(shell, s3_server, bucket, reviews):
    command = ["kernel", reviews, "--store", f"{bucket}/store", "--workers", 2, "--tile-size", 20]
    with ThreadPoolExecutor() as pool:
        job = pool.submit(shell, *command)
        wait_for(lambda: job.done() or Folder(f"{bucket}/store/counts").names())
        with s3_server.hanging():
            stopped = job.result(timeout=60)
    assert (stopped.status, "does not answer" in stopped.err) == (1, True), stopped.err
    assert "Traceback" not in stopped.err


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(remote, "_S3_WAIT", 0.5)
    monkeypatch.setattr(remote, "_PAUSE_SECONDS", 0)
    monkeypatch.setattr(remote, "_last", remote._last.copy())


def test_an_outage_is_no_mistake_of_the_user_s(cli, s3_server, bucket, reviews, impatient):
    reading = [["plan", f"{bucket}/reviews.csv"], ["plan", f"{bucket}/*.csv"], ["plan", bucket]]
    with s3_server.hanging():
        for command in [*commands(reviews, bucket), *reading]:
            ran = cli(*command)
            assert (ran.status, "does not answer" in ran.err) == (1, True), ran.err
        # More than the sockets' buffers take, so that sending blocks.
        with pytest.raises(InterruptedJobError, match="does not answer"):
            Folder(bucket).write("large", bytes(30_000_000))


@pytest.fixture
def relay(s3_server, bucket, s3_setting):
    """It stands before the server, and answers itself where ``relay.refusal(request)`` has one."""

    class Relay(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        refusal = staticmethod(lambda request: None)

        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if refusal := self.refusal(self):
                status, data = refusal[0], f"<Error><Code>{refusal[1]}</Code></Error>".encode()
                headers = {"Content-Length": len(data)}
            else:
                server = HTTPConnection(s3_server.address)
                passed = {k: v for k, v in self.headers.items() if k.lower() != "expect"}
                server.request(self.command, self.path, body, passed)
                reply = server.getresponse()
                status, data = reply.status, reply.read()
                headers = {"Content-Length": len(data), **dict(reply.getheaders())}
                headers.pop("Transfer-Encoding", None)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else data)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        s3_setting("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        yield Relay
        server.shutdown()


@pytest.mark.parametrize("methods", [{"PUT"}, {"GET", "HEAD", "PUT"}], ids=["writes", "all"])
def test_a_request_outlasts_a_busy_server(relay, bucket, monkeypatch, methods):
    """Without pauses, botocore and s3fs alone would have used up their attempts."""
    monkeypatch.setattr(remote.random, "uniform", lambda *_: 0.01)
    # A bucket's first write is slow.
    s3fs.S3FileSystem().pipe_file(f"{bucket}/first", bytes(10_000))
    refused = count()
    relay.refusal = staticmethod(
        lambda asked: asked.command in methods and next(refused) < 35 and (503, "SlowDown")
    )
    assert not Folder(bucket).has("file")
    Folder(bucket).write("file", b"whole")
    assert Folder(bucket).read("file").tobytes() == b"whole"
    assert next(refused) > 35


def test_a_bucket_that_refuses_deletes_is_found_before_the_work(cli, relay, bucket, reviews):
    def refusal(asked):
        return (asked.command == "DELETE" or asked.path.endswith("?delete")) and (
            403,
            "AccessDenied",
        )

    relay.refusal = staticmethod(refusal)
    for command in commands(reviews, bucket)[:2]:
        ran = cli(*command)
        assert (ran.status, "but not deleted" in ran.err) == (2, True), ran.err
    assert not any("partitions" in key or "weights" in key for key in Folder(bucket).sizes())
