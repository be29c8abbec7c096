"""The parts of deploy/ that need no service."""

import os
import re
import runpy
import subprocess
import sys

import pytest
import yaml
from services.needs import DEPLOY

from dask_sk.jobs.runtime.cluster import _LOCAL_CONFIG

pytestmark = pytest.mark.slow


def test_deployed_workers_allocate_as_local_ones_do():
    local = {key.rpartition(".")[2]: size for key, size in _LOCAL_CONFIG.items() if "MALLOC" in key}
    image = re.findall(r"(MALLOC\w+)=(\d+)", (DEPLOY / "Dockerfile").read_text())
    assert {name: int(size) for name, size in image} == local
    assert runpy.run_path(str(DEPLOY / "slurm_job.py"))["WORKER_ENVIRONMENT"] == local


def test_keys_are_private_and_never_replaced(make_certificates):
    folder = make_certificates()
    keys = {path.stem: path.read_bytes() for path in folder.glob("*.key")}
    assert set(keys) == {"scheduler", "worker", "client"}
    assert not any(path.stat().st_mode & 0o077 for path in [folder, *folder.iterdir()])
    assert subprocess.run([DEPLOY / "make-certificates", folder], capture_output=True).returncode
    assert {path.stem: path.read_bytes() for path in folder.glob("*.key")} == keys


@pytest.mark.parametrize(("words", "remedy"), [([], "--store DIR"), (["--store=s"], "DASK_CONFIG")])
def test_the_slurm_job_needs_a_store_and_certificates(words, remedy):
    command = [sys.executable, DEPLOY / "slurm_job.py", "kernel", "reviews.csv", *words]
    environment = {"SLURM_JOB_ID": "1", "PATH": os.devnull}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 2
    assert remedy in done.stderr.splitlines()[-1]


def test_the_kubernetes_job_waits_for_all_its_workers():
    spec = yaml.safe_load((DEPLOY / "daskjob.yaml").read_text())["spec"]
    replicas = spec["cluster"]["spec"]["worker"]["replicas"]
    assert f"--min-workers={replicas}" in spec["job"]["spec"]["containers"][0]["command"]
