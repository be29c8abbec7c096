"""A seeded run of faults, after each of which a job must end in the same model, bit for bit.

It takes their number, by default 200. It needs no corpus, and uses the tests' cluster.
"""

import random
import shutil
import signal
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from common import ROOT, header, row

sys.path.insert(0, str(ROOT / "tests"))
from corpora import make_reviews, write_csv
from faults.rig import Rig

import dask_sk

FAULTS = ("client killed", "worker lost", "scheduler killed", "file damaged")
WEIGHTS = (3, 3, 1, 3)
LEARNERS = ("kda", "ridge", "svm")


def contents(model):
    return {f.relative_to(model): f.read_bytes() for f in model.rglob("*") if f.is_file()}


def damage(store, chance):
    """Any file but the manifest, whose damage is refused."""
    file = chance.choice(sorted(each for each in store.glob("*/**/[!.]*") if each.is_file()))
    data = bytearray(file.read_bytes())
    data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
    harmed = chance.choice([None, data, data[: len(data) // 2]])
    file.unlink() if harmed is None else file.write_bytes(harmed)


class Job:
    def __init__(self, rig, corpus, **options):
        self.rig, self.corpus, self.folder = rig, corpus, corpus.with_name("job")
        places = {"store": self.folder / "store", "model": self.folder / "model"}
        self.options = {"ngrams": "5-6", "tile_size": 30, **places, **options}
        self.steps = len(self.on_cluster(10**9, "client")[1])
        self.expected = contents(places["model"])

    def on_cluster(self, step, victim):
        """From nothing, killing the victim at this step. It gives the exit status and the steps."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.rig.ready()
        self.rig.arm(".", step, victim, signal.SIGKILL)
        flags = (f"--{name.replace('_', '-')}={value}" for name, value in self.options.items())
        client = self.rig.client("train", self.corpus, *flags, *self.rig.address)
        client.join(200)
        (self.rig.folder / "trap").unlink()
        return client.exitcode, (self.rig.folder / "steps").read_text().splitlines()

    def survives(self, fault, chance):
        """None if the job ended before the fault came."""
        victim = "client" if fault == "file damaged" else fault.split()[0]
        status, _ = self.on_cluster(chance.randrange(10, self.steps), victim)
        if not (self.rig.folder / "sprung").exists():
            return None
        self.rig.close() if victim == "scheduler" else self.rig.ready()
        if fault == "file damaged":
            damage(self.options["store"], chance)
        if status:
            dask_sk.train(self.corpus, **self.options)
        is_same = contents(self.options["model"]) == self.expected
        return is_same and dask_sk.verify(self.options["store"])["ok"]


def main(rig, count):
    corpus, chance = write_csv(rig.folder / "corpus.csv", make_reviews(90)), random.Random(0)
    forms, paper = ("tiles", "implicit"), partial(Job, rig, corpus, preset="paper")
    jobs = [paper(gram=gram, learner=name) for gram in forms for name in LEARNERS]
    tried, same = Counter(), Counter()
    while tried.total() < count:
        job, (fault,) = chance.choice(jobs), chance.choices(FAULTS, WEIGHTS)
        if (survived := job.survives(fault, chance)) is not None:
            tried[fault, job.options["gram"]] += 1
            same[fault, job.options["gram"]] += survived
    header("the same model after", *forms)
    for fault in FAULTS:
        row(fault, *(f"{same[fault, form]} of {tried[fault, form]}" for form in forms))
    sys.exit(same.total() != count)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        try:
            main(rig, int(sys.argv[1]) if sys.argv[1:] else 200)
        finally:
            rig.close()
