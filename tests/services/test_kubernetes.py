"""The DaskJob, judged by a real API server. No pod runs."""

import json

import pytest
import yaml
from services.hosts import Host
from services.needs import DEPLOY, INSTALLED, need, program

MANIFEST = (DEPLOY / "daskjob.yaml").read_text()
JOB = yaml.safe_load(MANIFEST)
CLUSTER = JOB["spec"]["cluster"]["spec"]
PODS = {
    "client": JOB["spec"]["job"]["spec"],
    "scheduler": CLUSTER["scheduler"]["spec"],
    "worker": CLUSTER["worker"]["spec"],
}

pytestmark = pytest.mark.slow


@pytest.fixture
def kubectl(tmp_path, make_certificates):
    etcd, server, client = map(program, ("etcd", "kube-apiserver", "kubectl"))
    definition = next(INSTALLED.glob("operator/**/crds/daskjob.yaml"), None)
    need(definition, "the dask-kubernetes wheel in .services/operator")
    tls = make_certificates()
    (tmp_path / "tokens").write_text("dummy,tester,1,system:masters\n")
    command = [client, "--server=https://127.0.0.1:6443", "--token=dummy"]
    command.append("--insecure-skip-tls-verify")
    with Host("control", tmp_path, {"control": "10.77.0.1"}) as host:
        host.start(etcd, "--data-dir=/run/etcd")
        host.start(
            server,
            "--etcd-servers=http://127.0.0.1:2379",
            "--bind-address=127.0.0.1",
            f"--advertise-address={host.address}",
            "--token-auth-file=tokens",
            "--service-account-issuer=test",
            f"--service-account-key-file={tls}/scheduler.pem",
            f"--service-account-signing-key-file={tls}/scheduler.key",
            # No controller runs to make the default account.
            "--disable-admission-plugins=ServiceAccount",
        )
        host.until_it_works(*command, "get", "--raw=/readyz")
        host.check(*command, "create", "--filename", definition)
        host.until_it_works(*command, "get", "daskjobs")
        restrict = "pod-security.kubernetes.io/enforce=restricted"
        host.check(*command, "label", "namespace", "default", restrict)
        yield lambda *words, stdin: host.run(*command, *words, stdin=stdin)


def test_the_server_accepts_the_job_and_what_the_operator_makes_of_it(kubectl):
    def dry_run(text):
        options = ["--dry-run=server", "--validate=strict", "--output=json", "--filename=-"]
        return kubectl("apply", *options, stdin=text)

    accepted = dry_run(MANIFEST)
    assert accepted.returncode == 0, accepted.stderr
    assert json.loads(accepted.stdout)["spec"]["job"] == JOB["spec"]["job"]
    misspelt = dry_run(MANIFEST.replace("replicas:", "replicass:"))
    assert (misspelt.returncode, "replicass" in misspelt.stderr) == (1, True)

    parts = [("Pod", name, spec) for name, spec in PODS.items()]
    for kind, name, spec in [*parts, ("Service", "scheduler", CLUSTER["scheduler"]["service"])]:
        part = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
        accepted = dry_run(json.dumps(part))
        assert (accepted.returncode, accepted.stderr) == (0, "")


def test_the_address_is_the_tls_one_of_the_operators_service():
    name, service = JOB["metadata"]["name"], CLUSTER["scheduler"]["service"]
    assert service["selector"]["dask.org/cluster-name"] == name
    address = f"tls://{name}-scheduler:{service['ports'][0]['port']}"
    for role in ("client", "worker"):
        variables = PODS[role]["containers"][0]["env"]
        assert {"name": "DASK_SCHEDULER_ADDRESS", "value": address} in variables


@pytest.mark.parametrize("role", PODS)
def test_each_pod_gets_only_its_own_key(role):
    (secret,) = (volume["secret"] for volume in PODS[role]["volumes"] if "secret" in volume)
    assert {item["path"]: item["key"] for item in secret["items"]} == {
        "ca.pem": "ca.pem",
        "cert.pem": f"{role}.pem",
        "key.pem": f"{role}.key",
    }
