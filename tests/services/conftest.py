import os
import subprocess
import uuid

import pytest
import s3fs
from services.needs import DEPLOY, program
from services.s3 import Server, client_environment


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("s3"))
    try:
        server.start()
        yield server
    finally:
        server.kill()


@pytest.fixture
def s3_setting(monkeypatch):
    """Set a variable, or with None unset it, for this process's next request and its children."""

    def change(name, value):
        if value is None:
            monkeypatch.delenv(name)
        else:
            monkeypatch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()

    yield change
    s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture
def bucket(s3_server, s3_setting):
    """The URL of an empty bucket."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_S3"))]:
        s3_setting(name, None)
    for name, value in client_environment(f"http://{s3_server.address}").items():
        s3_setting(name, value)
    url = f"s3://{uuid.uuid4().hex}"
    s3fs.S3FileSystem().mkdir(url)
    return url


@pytest.fixture(params=["local", "s3"])
def place(request, tmp_path):
    """An empty place of each kind, which must behave alike."""
    if request.param == "s3":
        return request.getfixturevalue("bucket")
    (tmp_path / "place").mkdir()
    return str(tmp_path / "place")


@pytest.fixture(scope="session")
def make_certificates(tmp_path_factory):
    program("openssl")

    def make():
        folder = tmp_path_factory.mktemp("certificates") / "tls"
        subprocess.run([DEPLOY / "make-certificates", folder], check=True, capture_output=True)
        return folder

    return make
