import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dask_sk.errors import InterruptedJobError, MissingFileError

CSV = b"text,label\n" + b"good,pos\nbad,neg\n" * 50_000


class Handler(BaseHTTPRequestHandler):
    """It ignores ranges. A path's first part is its status, or what it says of the length."""

    def do_GET(self):
        how = self.path.split("/")[1]
        body = gzip.compress(CSV) if ".gz" in self.path else CSV
        self.send_response(int(how) if how.isdecimal() else 200)
        if how in ("sized", "cut"):
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:-8] if how == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize("path", ["sized/a.csv", "unsized/a.csv.gz?signed=1", "unsized/export"])
def test_a_server_needs_neither_ranges_nor_a_length(site, path, read):
    assert read(f"{site}/{path}").report.labels == {"pos": 50_000, "neg": 50_000}


@pytest.mark.parametrize("path", ["403/a.csv", "403/"])
def test_a_server_s_refusal_is_not_a_missing_file(site, path, refusal):
    assert f"the server answered {path[:3]}" in refusal(f"{site}/{path}")


def test_splits_that_are_named_one_by_one_are_read(site, read):
    assert read(f"{site}/sized/train.csv", f"{site}/sized/test.csv", limit=2).texts == [
        "good",
        "bad",
    ]


def test_a_missing_file(site, read):
    with pytest.raises(MissingFileError, match=r"a\.csv does not exist"):
        read(f"{site}/404/a.csv")


@pytest.mark.parametrize("how", ["500", "503", "429", "cut"])
def test_a_server_s_failure_is_no_mistake_of_the_user_s(site, read, how):
    with pytest.raises(InterruptedJobError, match=r"a\.csv cannot be read"):
        read(f"{site}/{how}/a.csv")


@pytest.mark.slow
@pytest.mark.parametrize("how", ["sized", "403", "404", "500"])
@pytest.mark.parametrize(("user", "query"), [("me:hunter2@", ""), ("", "?a=1&sig=hunter2")])
def test_no_secret_of_a_url_is_written(cli, site, tmp_path, how, user, query):
    url = f"{site.replace('//', '//' + user)}/{how}/a.csv{query}"
    words = ["--no-patterns", "--sample", 20, "--output", tmp_path, "--json"]
    ran = cli("subsume", url, *words)
    written = ran.out + ran.err + "".join(file.read_text() for file in tmp_path.iterdir())
    assert (ran.status == 0) == (how == "sized"), ran.err
    assert f"{site}/{how}/a.csv" in written
    assert "hunter2" not in written
