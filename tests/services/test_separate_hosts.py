"""The Compose file's commands, with the image's settings, on hosts that share only a network."""

import json
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from corpora import make_reviews, read_csv, write_csv
from services.hosts import Host
from services.needs import DEPLOY, program
from services.s3 import SERVER_ENVIRONMENT, client_environment

SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
NAMES = ["s3", "scheduler", "worker1", "worker2", "client"]
ADDRESSES = {name: f"10.77.0.{number}" for number, name in enumerate(NAMES, 1)}
SCHEDULER = "tls://scheduler:8786"
OPTIONS = ["--preset", "paper", "--ngrams", "4-5", "--tile-size", 20, "--gram", "tiles"]

WORKERS = """
import json, os, sys, distributed
with distributed.Client(sys.argv[1]) as client:
    client.wait_for_workers(2, timeout=200)
    look = lambda path, dask_worker: [os.path.exists(path), dask_worker.state.executed_count]
    print(json.dumps(client.run(look, sys.argv[2])))
"""
# It trusts the scheduler, so whatever refusal there is comes from the scheduler's side.
GREETING = """
import socket, ssl, sys
context = ssl.create_default_context(cafile="/run/tls/ca.pem")
context.check_hostname = False
if sys.argv[1:]:
    context.load_cert_chain(*sys.argv[1:])
try:
    with context.wrap_socket(socket.create_connection(("scheduler", 8786), 60)) as connection:
        print("greeted" if connection.recv(1) else "refused")
except (ssl.SSLError, ConnectionResetError):
    print("refused")
"""

pytestmark = pytest.mark.slow


def give_settings(host, service, certificates):
    host.environment["DASK_CONFIG"] = str(DEPLOY / "dask.yaml")
    host.check("mkdir", "/run/tls")
    files = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["secrets"]
    for secret in SERVICES[service]["secrets"]:
        host.check("cp", certificates.parent / files[secret["source"]]["file"], secret["target"])
    if "environment" in SERVICES[service]:
        host.environment |= client_environment(SERVICES[service]["environment"]["AWS_ENDPOINT_URL"])


@pytest.fixture
def cluster(tmp_path_factory, make_certificates):
    weed, certificates = program("weed"), make_certificates()
    folder, private = tmp_path_factory.mktemp("hosts"), tmp_path_factory.mktemp("client")
    with ExitStack() as stack:
        hosts = {name: stack.enter_context(Host(name, folder, ADDRESSES)) for name in NAMES}
        s3, client = hosts.pop("s3"), hosts["client"]
        s3.make_switch()
        (data := folder / "data").mkdir()
        sockets = [f"-{part}.localSocket=/run/{part}.sock" for part in ("s3", "filer")]
        s3.start(weed, *SERVICES["s3"]["command"], f"-dir={data}", *sockets, **SERVER_ENVIRONMENT)
        for name, host in hosts.items():
            service = name.rstrip("12")
            host.plug_into(s3)
            give_settings(host, service, certificates)
            if host is not client:
                host.hide(private)
                host.start(*SERVICES[service]["command"])
        client.until_it_works(*SERVICES["bucket"]["command"])
        client.environment["HOME"] = str(private)
        reviews = write_csv(private / "reviews.csv", make_reviews(80))

        def workers():
            return json.loads(client.check("python", "-c", WORKERS, SCHEDULER, reviews))

        workers()
        yield SimpleNamespace(client=client, reviews=reviews, workers=workers)


# One test, because under xdist each test of a module may start a cluster of its own.
def test_hosts_that_share_only_s3_work_over_mutual_tls(cluster, cli, make_certificates):
    client, reviews, folder = cluster.client, cluster.reviews, cluster.reviews.parent
    store, model = "s3://dask-sk/store", "s3://dask-sk/model"
    train = ["train", reviews, *OPTIONS]
    client.check("dask-sk", *train, "--store", store, "--model", model, "--scheduler", SCHEDULER)
    workers = cluster.workers()
    assert {address.rpartition(":")[0] for address in workers} == {
        f"tls://{ADDRESSES[name]}" for name in ("worker1", "worker2")
    }
    for sees_the_input, tasks in workers.values():
        assert not sees_the_input
        assert tasks > 0

    (folder / "scheduler.json").write_text(json.dumps({"address": SCHEDULER}))
    by_file = ["--scheduler-file", "scheduler.json"]
    client.check("dask-sk", "predict", model, reviews, "--output", "remote.csv", *by_file)
    counts = client.check("dask-sk", "export", store, "--format", "text")
    assert cli(*train, "--store", folder / "store", "--model", folder / "model").status == 0
    assert cli("predict", folder / "model", reviews, "--output", folder / "local.csv").status == 0
    assert counts == cli("export", folder / "store", "--format", "text").out
    remote, local = (read_csv(folder / f"{name}.csv") for name in ("remote", "local"))
    assert [row["label"] for row in remote] == [row["label"] for row in local]
    scores = ([float(row["score"]) for row in rows] for rows in (remote, local))
    np.testing.assert_allclose(*scores, atol=1e-6)

    unshared = client.run("dask-sk", "kernel", reviews, "--store", "unshared", *by_file)
    assert (unshared.returncode, "cannot see" in unshared.stderr) == (2, True), unshared.stderr

    assert_strangers_are_refused(client, reviews, make_certificates())


def assert_strangers_are_refused(client, reviews, foreign):
    def greeting(*files):
        return client.check("python", "-c", GREETING, *files).strip()

    assert greeting("/run/tls/cert.pem", "/run/tls/key.pem") == "greeted"
    assert greeting(foreign / "client.pem", foreign / "client.key") == "refused"
    assert greeting() == "refused"
    for address in (SCHEDULER, SCHEDULER.replace("tls", "tcp")):
        ran = client.run(
            *["dask-sk", "plan", reviews, "--scheduler", address],
            DASK_CONFIG="no-settings.yaml",
            DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT="1s",
        )
        assert (ran.returncode, "certificates" in ran.stderr) == (2, True), ran.stderr
        assert "Traceback" not in ran.stderr
