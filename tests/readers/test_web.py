import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dask_sk.errors import MissingFileError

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


@pytest.mark.parametrize("path", ["sized/a.csv", "unsized/a.csv.gz?signed=1", "unsized/export"])
def test_a_server_needs_neither_ranges_nor_a_length(site, path, read):
    assert read(f"{site}/{path}").report.labels == {"pos": 50_000, "neg": 50_000}


@pytest.mark.parametrize("path", ["403/a.csv", "403/", "500/a.csv"])
def test_a_server_s_refusal_is_not_a_missing_file(site, path, refusal):
    assert f"the server answered {path[:3]}" in refusal(f"{site}/{path}")


def test_a_missing_file_and_a_download_that_breaks_off(site, read, refusal):
    with pytest.raises(MissingFileError, match=r"a\.csv does not exist"):
        read(f"{site}/404/a.csv")
    assert "a.csv cannot be read" in refusal(f"{site}/cut/a.csv")
