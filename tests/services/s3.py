"""A real S3 server on loopback."""

import http.client
import os
import socket
import subprocess

from services.needs import program
from services.waiting import wait_for

USER, PASSWORD = "dummy-access-key", "dummy-secret-key"
SERVER_ENVIRONMENT = {
    "MINIO_ROOT_USER": USER,
    "MINIO_ROOT_PASSWORD": PASSWORD,
    "MINIO_BROWSER": "off",
    "MINIO_UPDATE": "off",
}


def client_environment(endpoint):
    """Settings that keep a client from any real account or service."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": USER,
        "AWS_SECRET_ACCESS_KEY": PASSWORD,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "BOTO_CONFIG": os.devnull,
        "NO_PROXY": "*",
    }


class Server:
    def __init__(self, folder):
        self._minio, self.data, self._log = program("minio"), folder / "data", folder / "log"
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"

    def start(self):
        command = [self._minio, "server", self.data, "--address", self.address]
        environment = {**SERVER_ENVIRONMENT, "HOME": str(self.data.parent), "PATH": os.defpath}
        with self._log.open("a") as log:
            self._process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        wait_for(self._is_ready, self._log.read_text)

    def _is_ready(self):
        assert self._process.poll() is None, self._log.read_text()
        connection = http.client.HTTPConnection(self.address, timeout=10)
        try:
            connection.request("GET", "/minio/health/cluster")
            return connection.getresponse().status == 200
        except OSError:
            return False
        finally:
            connection.close()

    def kill(self):
        self._process.kill()
        self._process.wait()
