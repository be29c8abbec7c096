#!/usr/bin/env python3
# fmt: off
#SBATCH --job-name=dask-sk
#SBATCH --time=4:00:00
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
# fmt: on
"""Run a dask-sk command on Slurm, over as many allocations as it needs.

This job holds the scheduler and the client, and submits the workers as jobs of their own. When
Slurm warns it of its wall time it requeues itself, and the command continues from its store.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from dask_jobqueue import SLURMCluster
from distributed import Security

# With dask's own threshold, glibc maps and faults in every tile afresh.
WORKER_ENVIRONMENT = {"MALLOC_TRIM_THRESHOLD_": 96 << 20, "MALLOC_MMAP_THRESHOLD_": 32 << 20}
STOP_SECONDS = 60


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        usage="sbatch [SBATCH OPTIONS] slurm_job.py [OPTIONS] COMMAND ... --store DIR",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--jobs", type=int, default=2, help="worker jobs")
    add("--cores", type=int, default=4, help="one-thread workers in each job")
    add("--memory", default="16GB", help="the memory of each job")
    add("--interface", help="the network interface, such as ib0")
    add("--wait", type=float, default=600, help="seconds to wait for all workers before starting")
    add("--allocations", type=int, default=20, help="the most allocations to use")
    add("command", nargs=argparse.REMAINDER, help="a dask-sk command, less `dask-sk`")
    options = parser.parse_args()
    if not any(word.partition("=")[0] == "--store" for word in options.command):
        parser.error("the command needs --store DIR, from which each allocation continues")
    if "SLURM_JOB_ID" not in os.environ:
        parser.error("submit this file with sbatch")
    if not Security().require_encryption:
        parser.error("set DASK_CONFIG to the dask.yaml that make-certificates wrote")
    return options


def start_cluster(options: argparse.Namespace, job: str) -> SLURMCluster:
    asked = ["squeue", "--noheader", f"--jobs={job}", "--format=%l"]
    return SLURMCluster(
        n_workers=options.jobs * options.cores,
        cores=options.cores,
        processes=options.cores,
        memory=options.memory,
        interface=options.interface,
        security=Security(),
        # Workers start after this job, so with the same limit they outlast it.
        walltime=subprocess.check_output(asked, text=True).strip(),
        queue=os.environ.get("SLURM_JOB_PARTITION"),
        account=os.environ.get("SLURM_JOB_ACCOUNT"),
        job_name=f"dask-sk-{job}-worker",
        job_extra_directives=["--no-requeue"],
        job_script_prologue=[f"export {k}={v}" for k, v in WORKER_ENVIRONMENT.items()],
        # Dashboards have no TLS.
        scheduler_options={"dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--no-dashboard", "--dashboard-address=127.0.0.1:0"],
    )


def run(options: argparse.Namespace, job: str, must_stop: Callable[[], bool]) -> int | None:
    """The command's exit status, or None if it was stopped first."""
    with start_cluster(options, job) as cluster:
        # The plan is made for the workers that are there when the command starts.
        deadline, wanted = time.monotonic() + options.wait, options.jobs * options.cores
        while len(cluster.scheduler.workers) < wanted and time.monotonic() < deadline:
            if must_stop():
                return None
            time.sleep(0.2)
        scheduler = f"--scheduler={cluster.scheduler_address}"
        client = subprocess.Popen([sys.executable, "-m", "dask_sk", *options.command, scheduler])
        while client.poll() is None and not must_stop():
            time.sleep(0.2)
        if client.poll() is not None:
            return client.returncode
        client.terminate()
        try:
            client.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            client.kill()
        return 0 if client.wait() == 0 else None


def main() -> int:
    received: set[int] = set()
    for number in (signal.SIGUSR1, signal.SIGTERM):
        signal.signal(number, lambda number, _: received.add(number))
    options, job = parse_options(), os.environ.get("SLURM_JOB_ID", "")
    allocation = int(os.environ.get("SLURM_RESTART_COUNT", 0)) + 1
    print(f"Allocation {allocation} of job {job}.", file=sys.stderr)
    # numba needs a place to write, and compute nodes may mount the install and home read-only.
    os.environ.setdefault("NUMBA_CACHE_DIR", str(Path.cwd() / ".numba-cache"))
    status = run(options, job, lambda: bool(received))
    if status is not None:
        return status
    if signal.SIGTERM in received:
        return 128 + signal.SIGTERM
    if allocation >= options.allocations:
        print(f"Unfinished after {allocation} allocations. Submit it again.", file=sys.stderr)
        return 1
    print("The wall time is near. Requeueing.", file=sys.stderr)
    return subprocess.call(["scontrol", "requeue", job])


if __name__ == "__main__":
    sys.exit(main())
