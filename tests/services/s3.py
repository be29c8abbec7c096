"""The Compose file's S3 server, on loopback."""

import os
import signal
import socket
import subprocess
from contextlib import ExitStack, contextmanager

import s3fs
import yaml
from services.needs import DEPLOY, program
from services.waiting import wait_for

USER, PASSWORD = "dummy-access-key", "dummy-secret-key"
SERVER_ENVIRONMENT = {"AWS_ACCESS_KEY_ID": USER, "AWS_SECRET_ACCESS_KEY": PASSWORD}
SERVICE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["s3"]
_PARTS = ("s3", "master", "volume", "filer")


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
        self._weed, self.data, self._log = program("weed"), folder / "data", folder / "log"
        self.data.mkdir()
        flags = [f"-{part}.port{kind}" for part in _PARTS for kind in ("", ".grpc")]
        with ExitStack() as stack:
            free = (stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in flags)
            self._ports = dict(zip(flags, (each.getsockname()[1] for each in free), strict=True))
        self.address = f"127.0.0.1:{self._ports['-s3.port']}"

    def start(self):
        # Of two equal flags, the later one counts. Each bucket takes volumes of its own.
        ours = {**self._ports, "-dir": self.data, "-s3.ip.bind": "127.0.0.1", "-volume.max": 5000}
        ours |= {f"-{part}.localSocket": f"{part}.sock" for part in ("s3", "filer")}
        command = [self._weed, *SERVICE["command"], *(f"{k}={v}" for k, v in ours.items())]
        folder = self.data.parent
        environment = {**SERVER_ENVIRONMENT, "HOME": str(folder), "PATH": os.defpath}
        with self._log.open("a") as log:
            streams = {"stdout": log, "stderr": log}
            self._process = subprocess.Popen(command, cwd=folder, env=environment, **streams)
        wait_for(self._is_ready, self._log.read_text)

    def _is_ready(self):
        assert self._process.poll() is None, self._log.read_text()
        try:
            socket.create_connection(("127.0.0.1", self._ports["-s3.port"])).close()
            system = s3fs.S3FileSystem(
                key=USER, secret=PASSWORD, endpoint_url=f"http://{self.address}"
            )
            system.makedirs("ready", exist_ok=True)
            system.pipe_file("ready/file", b"x" * 10_000)
        except OSError:
            return False
        return True

    @contextmanager
    def hanging(self):
        """It accepts connections, and answers none."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def kill(self):
        self._process.kill()
        self._process.wait()
