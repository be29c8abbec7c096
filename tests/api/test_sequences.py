"""Whatever is done to a store, and in whatever order, its kernels are the dense reference's."""

import shutil
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import reference
import zarr
from corpora import make_reviews, write_csv
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import dask_sk
from dask_sk.storage.folder import Folder

BATCHES = [make_reviews(size, seed=size) for size in (9, 4, 5)]
OTHER = make_reviews(6, seed=1)
RANGES = st.sampled_from([(2, 3), (3, 3), (3, 4)])
KERNELS = st.sampled_from(["presence", "spectrum"])
# How many files a job writes before it is killed, if it is.
LIVES = st.none() | st.integers(0, 40)


class Killed(BaseException):
    pass


def texts_of(batches):
    return [row[0] for batch in BATCHES[:batches] for row in batch]


class Stores(RuleBasedStateMachine):
    @initialize(is_rectangular=st.booleans(), kernel=KERNELS, ngrams=RANGES)
    def begin(self, is_rectangular, kernel, ngrams):
        self.folder = folder = Path(tempfile.mkdtemp())
        self.files = [write_csv(folder / f"{at}.csv", rows) for at, rows in enumerate(BATCHES)]
        self.store, self.batches, self.asked, self.jobs = folder / "store", 1, {}, []
        self.against = write_csv(folder / "other.csv", OTHER) if is_rectangular else None
        self.kernel(1, kernel, ngrams, None)

    def teardown(self):
        shutil.rmtree(getattr(self, "folder", ""), ignore_errors=True)

    def run(self, function, *inputs, life=None, **options):
        """A job that is killed is then run again."""
        options |= {"store": self.store, "tile_size": 5}
        writes, write = count(), Folder.write

        def mortal(*arguments, **keywords):
            if life is not None and next(writes) >= life:
                raise Killed
            write(*arguments, **keywords)

        with suppress(Killed), patch.object(Folder, "write", mortal):
            function(*inputs, **options)
        if life is not None:
            assert dask_sk.verify(self.store)["damaged"] == []
            function(*inputs, **options)
        self.jobs.append(lambda: function(*inputs, **options))

    def ask(self, batches, kernel, ngrams):
        for n in range(ngrams[0], ngrams[1] + 1):
            self.asked[kernel, n] = max(batches, self.asked.get((kernel, n), 0))

    @rule(batches=st.integers(1, 3), kernel=KERNELS, ngrams=RANGES, life=LIVES)
    def kernel(self, batches, kernel, ngrams, life):
        files, options = self.files[: min(batches, self.batches)], {"against": self.against}
        self.run(dask_sk.kernel, files, life=life, kernel=kernel, ngrams=ngrams, **options)
        self.ask(len(files), kernel, ngrams)

    @precondition(lambda self: self.batches < len(BATCHES))
    @rule(life=LIVES)
    def append(self, life):
        file = self.files[self.batches]
        self.run(dask_sk.kernel, file, life=life, append=True, against=self.against)
        self.batches += 1
        self.asked = dict.fromkeys(self.asked, self.batches)

    @precondition(lambda self: not self.against)
    @rule(batches=st.integers(1, 3), is_tiled=st.booleans(), ngrams=RANGES, life=LIVES)
    def train(self, batches, is_tiled, ngrams, life, append=False):
        batches, model = min(batches, self.batches), self.folder / "model"
        options = {"model": model, "gram": "tiles" if is_tiled else "implicit", "ngrams": ngrams}
        self.run(dask_sk.train, self.files[:batches], life=life, append=append, **options)
        self.ask(batches, "presence", ngrams) if is_tiled else None
        texts, new = texts_of(batches), [row[0] for row in OTHER]
        labels = [row[1] for batch in BATCHES[:batches] for row in batch]
        square, across = (reference.kernel(each, texts, ngrams=ngrams) for each in (texts, new))
        scores = dask_sk.load_model(model).decision_function(new)
        np.testing.assert_allclose(scores, reference.decisions(square, labels, across), atol=1e-4)

    @precondition(lambda self: not self.against and self.batches < len(BATCHES))
    @rule(is_tiled=st.booleans(), ngrams=RANGES, life=LIVES)
    def train_on_more(self, is_tiled, ngrams, life):
        self.batches += 1
        self.train(self.batches, is_tiled, ngrams, life, append=True)

    @rule(number=st.integers(0, 1000), is_deleted=st.booleans())
    def damage(self, number, is_deleted):
        """Reading gives the truth or an error, and repeating the jobs repairs it."""
        chunks = [each for each in sorted(self.store.rglob("c.0*")) if "work" not in each.parts]
        chunk = chunks[number % len(chunks)]
        chunk.unlink() if is_deleted else chunk.write_bytes(b"x" + chunk.read_bytes())
        assert dask_sk.verify(self.store)["damaged"] == [str(chunk.parent.relative_to(self.store))]
        with suppress(dask_sk.DamagedError):
            self.compare()
        for job in reversed(self.jobs):
            if not dask_sk.verify(self.store)["ok"]:
                job()

    @rule(is_zarr=st.booleans())
    def export(self, is_zarr):
        output = self.folder / ("kernel.zarr" if is_zarr else "kernel.npy")
        said = dask_sk.export(self.store, format=output.suffix[1:], output=output)
        ends = [int(end) for end in said["ngrams"].split("-")]
        expected = self.expected(said["kernel"], (ends[0], ends[-1]))
        values = zarr.open(output)[...] if is_zarr else np.load(output)
        np.testing.assert_allclose(values, expected, atol=1e-7)
        assert len(values) == len(texts_of(max(self.asked.values())))

    @invariant()
    def is_sound(self):
        assert dask_sk.verify(self.store)["ok"]
        self.compare()

    def compare(self):
        for kernel, low in self.asked:
            for ngrams in ((low, high) for high in (low, low + 1) if (kernel, high) in self.asked):
                stored = dask_sk.open_kernel(self.store, kernel=kernel, ngram_range=ngrams)
                np.testing.assert_allclose(stored, self.expected(kernel, ngrams), atol=1e-7)

    def expected(self, kernel, ngrams):
        batches = min(self.asked[kernel, n] for n in range(ngrams[0], ngrams[1] + 1))
        columns = [row[0] for row in OTHER] if self.against else None
        return reference.kernel(texts_of(batches), columns, kernel, ngrams)


TestStores = pytest.mark.slow(Stores.TestCase)
TestStores.settings = settings(max_examples=8, stateful_step_count=8)


@pytest.mark.parametrize("ngrams", [(2, 3), (4, 5), (3, 3)])
def test_another_range_of_the_first_documents_leaves_the_whole_kernel(tmp_path, ngrams):
    first, second = (write_csv(tmp_path / f"{at}.csv", BATCHES[at]) for at in (0, 1))
    dask_sk.kernel(first, store=(store := tmp_path / "store"), ngrams=(3, 4))
    dask_sk.kernel(first, second, store=store, append=True)
    dask_sk.kernel(first, store=store, ngrams=ngrams)
    whole = reference.kernel(texts_of(2), ngrams=(3, 4))
    np.testing.assert_allclose(dask_sk.open_kernel(store), whole, atol=1e-7)
    part = reference.kernel(texts_of(2 if ngrams == (3, 3) else 1), ngrams=ngrams)
    np.testing.assert_allclose(dask_sk.open_kernel(store, ngram_range=ngrams), part, atol=1e-7)
