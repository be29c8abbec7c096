"""The Compose file, as Compose reads it. No container runs."""

import json
import os
import subprocess

import pytest
from services.needs import DEPLOY, program
from services.s3 import PASSWORD, SERVICE, USER

SETTINGS = {
    "AWS_ACCESS_KEY_ID": USER,
    "AWS_SECRET_ACCESS_KEY": PASSWORD,
    "DASK_SK_USER": "1000:1000",
    "DASK_SK_DATA": "/data",
}

pytestmark = pytest.mark.slow


def config(settings):
    command = [program("docker-compose"), "--file", DEPLOY / "compose.yaml", "--profile=client"]
    command += [f"--env-file={os.devnull}", "config", "--format=json"]
    return subprocess.run(command, env=settings, capture_output=True, text=True)


def test_it_is_valid_and_publishes_only_on_loopback():
    done = config(SETTINGS)
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]
    assert set(services) == {"s3", "bucket", "scheduler", "worker", "client"}
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_the_s3_tests_run_on_the_version_that_it_pulls():
    said = subprocess.run([program("weed"), "version"], capture_output=True, text=True)
    assert SERVICE["image"].rpartition(":")[2] in said.stdout.split()


@pytest.mark.parametrize("name", SETTINGS)
def test_no_setting_has_a_default(name):
    done = config({other: value for other, value in SETTINGS.items() if other != name})
    assert done.returncode != 0
    assert name in done.stderr
