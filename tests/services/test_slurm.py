"""The Slurm job, on a one-node Slurm that has a host to itself."""

import json
import os
import re

import numpy as np
import pytest
from services.hosts import Host
from services.needs import DEPLOY, program
from services.waiting import wait_for

from dask_sk import load_model

JOB = DEPLOY / "slurm_job.py"
CONFIGURATION = """
ClusterName=test
SlurmctldHost=node
SlurmUser=root
StateSaveLocation=/run/state
SlurmdSpoolDir={folder}/spool
# A requeued job waits this long, for its old credential to expire.
AuthInfo=cred_expire=5
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=node CPUs=4 RealMemory=16000
PartitionName=all Nodes=node Default=YES
"""

pytestmark = pytest.mark.slow


@pytest.fixture
def node(tmp_path, make_certificates):
    munged, *daemons = map(program, ("munged", "slurmctld", "slurmd"))
    (tmp_path / "slurm.conf").write_text(CONFIGURATION.format(folder=tmp_path))
    (tmp_path / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (tmp_path / "munge.key").write_bytes(os.urandom(64))
    with Host("node", tmp_path, {"node": "10.77.0.1"}) as host:
        host.make_switch()
        host.environment["SLURM_CONF"] = str(tmp_path / "slurm.conf")
        host.environment["DASK_CONFIG"] = str(make_certificates() / "dask.yaml")
        host.check("mkdir", "/run/munge", "/run/state", "spool")
        files = [f"--key-file={tmp_path}/munge.key", "--seed-file=/run/munge/seed"]
        host.start(munged, "--foreground", "--force", *files)
        host.until_it_works("munge", "--no-input")
        for daemon in daemons:
            host.start(daemon, "-D")
        wait_for(
            lambda: host.run("sinfo", "--noheader", "--format=%t").stdout == "idle\n", host.log
        )
        yield host


def test_the_job_requeues_itself_and_continues(node, cli, reviews, tmp_path):
    train = ["train", reviews, "--preset=paper", "--ngrams=5-6", "--tile-size=24", "--gram=tiles"]
    train += ["--json"]
    job = node.check(
        *["sbatch", "--parsable", "--output=out", "--error=err", JOB],
        *["--jobs=1", "--cores=2", "--memory=4GB", "--interface=switch"],
        *[*train, "--store=store", "--model=model"],
        # The kernels that are compiled already; the job's default would be a new, empty cache.
        NUMBA_CACHE_DIR=os.environ.get("NUMBA_CACHE_DIR", ""),
    ).strip()

    def messages():
        files = [*tmp_path.glob("err"), *tmp_path.glob("slurm-*.out")]
        return "".join(file.read_text() for file in files)

    def show(field):
        return node.check("squeue", "-h", "--states=all", "-j", job, f"--Format={field}").strip()

    def until(condition):
        return wait_for(condition, lambda: f"{node.log()}\n{messages()}")

    def tiles():
        return len(list(tmp_path.glob("store/counts/*/*/*/*/zarr.json")))

    # With its workers held still, the job is unfinished whenever the warning comes.
    until(lambda: tiles() or "Error" in messages())
    workers = [each for each in node.processes() if "--multiprocessing-fork" in each.cmdline()]
    for worker in workers:
        worker.suspend()
    assert len(workers) == 2, messages()
    assert workers[0].environ()["MALLOC_TRIM_THRESHOLD_"] == str(96 << 20)
    dashboards = re.findall(r"[Dd]ashboard(?: at)?:.*:(\d+)", messages())
    listening = node.check("ss", "--listening", "--tcp", "--numeric").split()
    assert [f"127.0.0.1:{port}" in listening for port in dashboards] == [True] * 3
    kept = tiles()
    node.check("scontrol", "update", f"JobId={job}", "TimeLimit=5")
    until(lambda: show("RestartCnt") == "1")
    node.check("scontrol", "update", f"JobId={job}", "TimeLimit=60")
    until(lambda: not node.check("squeue", "--noheader"))

    assert (show("State"), show("RestartCnt")) == ("COMPLETED", "1"), messages()
    assert f"Allocation 2 of job {job}" in messages()
    assert "tls://10.77.0.1:" in messages()
    assert "tcp://" not in messages()
    result = json.loads((tmp_path / "out").read_text())
    assert result["tiles_reused"] >= kept > 0
    assert result["tiles_computed"] == 110 - result["tiles_reused"] > 0
    assert cli(*train, "--model", tmp_path / "local").status == 0
    texts = reviews.read_text().splitlines()
    scores = (load_model(tmp_path / name).decision_function(texts) for name in ("model", "local"))
    np.testing.assert_allclose(*scores, atol=1e-5)
