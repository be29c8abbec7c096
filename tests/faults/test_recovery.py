"""Each disturbed job must leave the same bytes as an undisturbed one."""

import errno
import json
import os
import random
import re
import shutil
import signal
from multiprocessing.connection import wait

import dna
import pytest
from corpora import make_reviews, write_csv
from faults.rig import Rig

import dask_sk

# For each stage: the step at which the fault comes, and the range of its seeded count.
STAGES = {
    "tiles": ("/counts/", 2, 20),
    "reduction": ("/kernels/", 2, 8),
    "append": ("/counts/", 2, 12),
    "solve": ("multiply", 32, 56),
    "implicit solve": ("multiply", 12, 20),
    "checkpoint": (r"/solve-.*/16-", 0, 1),
    "index": ("/(trees|forests)/", 2, 40),
    "weights": ("/weights-.*-of-", 1, 10),
    "model write": (r"/\.model\..*partial", 1, 8),
}
ROW_STAGES = {
    "tries": ("/tries/", 2, 20),
    "blocks": ("/squares-", 1, 3),
    "descent": ("epoch", 4, 8),
}
WORD_STAGES = {"words": ("/words/", 1, 2), "solve by words": ("multiply", 18, 22)}

pytestmark = pytest.mark.slow


class Job:
    def __init__(self, folder, stage):
        folder.mkdir()
        self.store, self.model = folder / "store", folder / "model"
        corpus = write_csv(folder / "corpus.csv", make_reviews(90))
        options = ["--store", self.store, "--ngrams", "5-6", "--tile-size", 30, "--json"]
        gram = "implicit" if stage in ("implicit solve", "index") else "tiles"
        self.words = ["train", corpus, "--preset=paper", "--model", self.model, "--gram", gram]
        self.words += options
        if stage in ROW_STAGES:
            self.words = ["train", corpus, "--model", self.model, "--store", self.store, "--json"]
            self.words += ["--tolerance", 1e-4, "--no-calibrate"]
        if stage in WORD_STAGES:
            write_csv(corpus, list(zip(*dna.make_sequences(90), strict=True)))
            self.words = ["train", corpus, "--model", self.model, "--store", self.store, "--json"]
            self.words += ["--kernel=gapped", "--word-length=7", "--informative=3", "--alpha=0.01"]
            self.words += ["--gram=implicit", "--learner=kda"]
        if stage == "append":
            dask_sk.kernel(corpus, store=self.store, ngrams="5-6", tile_size=30)
            more = write_csv(folder / "more.csv", make_reviews(50, seed=1))
            self.words = ["kernel", more, "--append", *options]

    def contents(self):
        files = (file for folder in (self.store, self.model) for file in folder.rglob("[!.]*"))
        return {f.relative_to(self.store.parent): f.read_bytes() for f in files if f.is_file()}

    def finished(self):
        """Each finished tile's file, which a second writing would replace."""
        tiles = (self.store.glob(f"{part}/*/*/*/*/zarr.json") for part in ("counts", "kernels"))
        return {file: file.stat().st_mtime_ns for files in tiles for file in files}


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("rig"))
    yield rig
    rig.close()


@pytest.fixture
def pair(cli, tmp_path):
    """A job that has yet to run, and the result and the bytes of its undisturbed twin."""

    def make(stage):
        twin = Job(tmp_path / "twin", stage)
        return Job(tmp_path / "job", stage), cli(*twin.words).json, twin.contents()

    return make


def disturb(rig, job, stage, victim, number=signal.SIGKILL):
    pattern, least, most = (STAGES | ROW_STAGES | WORD_STAGES)[stage]
    rig.ready()
    rig.arm(pattern, random.Random(stage + victim).randint(least, most), victim, number)
    client = rig.client(*job.words, *rig.address)
    client.join(200)
    return client.exitcode, client.log.read_text(), rig.disarm()


def check_resume(cli, job, stage, undisturbed, expected):
    finished, passes = job.finished(), dask_sk.status(job.store)["unfinished_passes"]
    resumed = cli(*job.words).json
    assert job.contents() == expected
    assert finished.items() <= job.finished().items()
    if "tiles_reused" in resumed:
        assert resumed["tiles_reused"] == sum("counts" in file.parts for file in finished)
    if stage != "append":
        assert resumed["passes"] == undisturbed["passes"] - passes
        assert (passes > 0) == (stage not in ("tiles", "reduction", "index"))
    assert not list(job.model.parent.rglob(".*partial"))


@pytest.mark.parametrize("stage", [stage for stage in STAGES if stage != "model write"])
def test_a_killed_worker_costs_only_its_task(rig, pair, stage):
    job, undisturbed, expected = pair(stage)
    before = job.contents()
    status, log, steps = disturb(rig, job, stage, "worker")
    assert status == 0, log
    assert job.contents() == expected
    # The worker dies just before a step, so each tile or shard is finished exactly once.
    is_piece = re.compile(r"store/((counts|kernels)(/[^/]+){4}|forests/.*/sizes)/zarr").search
    wanted = [str(job.store.parent / file) for file in expected.keys() - before.keys()]
    assert len(pieces := sorted(filter(is_piece, wanted))) >= 2
    assert sorted(filter(is_piece, steps)) == pieces
    result = json.loads(next(line for line in log.splitlines() if line.startswith("{")))
    assert result.get("passes") == undisturbed.get("passes")


@pytest.mark.parametrize("victim", ["worker", "client"])
@pytest.mark.parametrize("stage", ROW_STAGES | WORD_STAGES)
def test_a_job_on_rows_or_words_ends_in_the_same_model(cli, rig, pair, stage, victim):
    job, undisturbed, expected = pair(stage)
    status, log, _ = disturb(rig, job, stage, victim)
    assert status == (-9 if victim == "client" else 0), log
    if victim == "client":
        was_solving = stage in ("descent", "solve by words")
        assert (cli(*job.words).json["passes"] < undisturbed["passes"]) == was_solving
    assert job.contents() == expected


@pytest.mark.parametrize("victim", ["worker", "client"])
def test_a_search_ends_in_the_same_pairs(cli, rig, tmp_path, victim):
    # A high --top makes blocks small, so that these few texts have several.
    corpus = write_csv(tmp_path / "corpus.csv", make_reviews(6500))
    words = ["similar", corpus, "--top", 1000, "--threshold", 0.4, "--json", "--output"]
    undisturbed = cli(*words, tmp_path / "twin.csv").json
    words += [tmp_path / "pairs.csv", "--store", tmp_path / "store"]
    rig.ready()
    rig.arm(r"/pairs/.*/runs/zarr", 3, victim)
    client = rig.client(*words, *rig.address)
    client.join(200)
    rig.disarm()
    assert client.exitcode == (-9 if victim == "client" else 0), client.log.read_text()
    if victim == "client":
        assert 3 <= cli(*words).json["tasks_reused"] <= undisturbed["tasks_computed"]
    assert (tmp_path / "pairs.csv").read_bytes() == (tmp_path / "twin.csv").read_bytes()


@pytest.mark.parametrize(
    ("stage", "number", "status"),
    [
        *((stage, signal.SIGKILL, -9) for stage in STAGES),
        ("tiles", signal.SIGINT, 130),
        ("solve", signal.SIGTERM, 143),
    ],
)
def test_a_stopped_client_continues(cli, rig, pair, stage, number, status):
    job, *twin = pair(stage)
    actual, log, _ = disturb(rig, job, stage, "client", number)
    assert (actual, "Traceback" in log) == (status, False), log
    assert not job.model.exists(), "a model is whole or absent"
    rig.ready()
    check_resume(cli, job, stage, *twin)


@pytest.mark.parametrize("stage", ["tiles", "reduction", "append", "solve", "weights"])
def test_a_job_continues_after_its_scheduler_is_killed(cli, rig, pair, stage):
    job, *twin = pair(stage)
    status, log, _ = disturb(rig, job, stage, "scheduler")
    assert (status, "same command again" in log, "Traceback" in log) == (1, True, False), log
    rig.close()
    check_resume(cli, job, stage, *twin)


def test_a_job_that_only_has_its_model_to_write_outlives_the_scheduler(rig, pair):
    job, _, expected = pair("model write")
    status, log, _ = disturb(rig, job, "model write", "scheduler")
    assert status == 0, log
    assert job.contents() == expected


def test_a_stalled_worker_is_passed_over_and_does_no_harm_when_it_wakes(pair, tmp_path):
    job, _, expected = pair("tiles")
    rig = Rig(tmp_path, worker_ttl="8s")
    try:
        status, log, _ = disturb(rig, job, "tiles", "worker", signal.SIGSTOP)
        assert status == 0, log
        for worker in rig.workers:
            os.kill(worker.pid, signal.SIGCONT)
        # The scheduler has dropped the sleeper, so it ends its task and exits.
        assert wait([worker.sentinel for worker in rig.workers], 60)
    finally:
        rig.close()
    assert job.contents() == expected


@pytest.mark.parametrize(("stage", "pattern"), [("tiles", "/counts/"), ("solve", "/solve-")])
@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EDQUOT])
def test_a_job_continues_after_a_full_disk(cli, pair, stage, pattern, code):
    job, *twin = pair(stage)
    left, replace = iter(range(8 if stage == "tiles" else 14)), os.replace

    def replace_until_full(*paths):
        if pattern in str(paths[1]) and next(left, None) is None:
            raise OSError(code, os.strerror(code))
        replace(*paths)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", replace_until_full)
        ran = cli(*job.words)
    assert (ran.status, "is full. Free some space" in ran.err) == (1, True)
    check_resume(cli, job, stage, *twin)


def test_an_old_model_outlives_an_interrupted_replacement(rig, pair):
    job, _, _ = pair("tiles")
    dask_sk.StringKernelKDA().fit(["superb stuff", "awful stuff"], [1, 0]).save(job.model)
    rig.ready()
    rig.arm(r"/model/.*weights/", 5, "client")
    rig.client(*job.words, *rig.address).join(200)
    rig.disarm()
    assert dask_sk.load_model(job.model).predict(["superb"]).tolist() == [1]


def test_two_jobs_on_one_store_both_come_out_right(rig, pair):
    job, _, expected = pair("tiles")
    other = job.model.with_name("other")
    rig.ready()
    commands = (job.words, [other if word == job.model else word for word in job.words])
    for client in [rig.client(*words, *rig.address) for words in commands]:
        client.join(200)
        assert client.exitcode == 0, client.log.read_text()
    for leftover in job.store.glob("work/[!sz]*"), job.store.glob("work/solve-*"):
        list(map(shutil.rmtree, leftover))
    assert job.contents() == expected
    assert (other / "model.json").read_bytes() == (job.model / "model.json").read_bytes()


def test_of_two_corpora_racing_for_one_store_one_is_refused(rig, tmp_path):
    corpora = [write_csv(tmp_path / f"{seed}.csv", make_reviews(40, seed=seed)) for seed in (0, 1)]
    rig.ready()
    clients = [rig.client("kernel", c, "--store", tmp_path / "s", *rig.address) for c in corpora]
    for client in clients:
        client.join(200)
    assert sorted(client.exitcode for client in clients) == [0, 2]
    assert dask_sk.verify(tmp_path / "s")["ok"]
