"""What every KernelForm must do, against a dense reference. A newly registered form joins in."""

from functools import cache

import numpy as np
import pytest
import reference
from corpora import texts_and_labels

from dask_sk.inference import FeatureMap
from dask_sk.inference.text import Preparation
from dask_sk.jobs.planning.plan import plan_job
from dask_sk.jobs.runtime.resources import Resources
from dask_sk.jobs.runtime.session import Session
from dask_sk.learn.learner import Setting
from dask_sk.learn.solving import solve_splits
from dask_sk.learn.splits import Split, number_classes
from dask_sk.options.groups import KernelOptions
from dask_sk.options.registry import FORMS
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.groups import arrays_among

TEXTS, LABELS = texts_and_labels(48, 3)
TEXTS[5:9] = ["", "ab", TEXTS[0], "aaaaaaaaaaaa 漢字漢字漢字"]
WHOLE = Split.whole(number_classes(LABELS)[1])
FOLDS = [WHOLE.without(np.arange(48) // 16 == fold) for fold in range(3)]
NGRAMS = (3, 5)


@cache
def expected(kernel, ngrams=NGRAMS):
    return reference.kernel(TEXTS, None, kernel, ngrams)


def vectors(columns):
    return np.random.default_rng(columns).standard_normal((columns, len(TEXTS)))


@pytest.fixture(params=FORMS)
def name(request):
    return request.param


@pytest.fixture
def session(tmp_path):
    with Session(place=tmp_path / "store") as session:
        yield session


@pytest.fixture
def make(name, session):
    """An unprepared form of three partitions, and the function that prepares it."""

    def make(kernel="presence", **more):
        options = {"kernels": kernel, "ngrams": NGRAMS, "tile_size": 20, **more}
        corpus = session.enter_context(Corpus(TEXTS, Preparation()))
        plan = plan_job(session, KernelOptions(gram=name, **options), corpus)
        return plan.form, plan.prepare

    return make


def kernels_of(name):
    kernels = reference.KERNELS
    return [
        each for each in kernels if not FORMS[name].incompatibility(KernelOptions(kernels=each))
    ]


def files(session):
    return {key: size for key, size in session.store.folder.sizes().items() if key[0] != "."}


def test_making_and_costing_a_form_computes_and_writes_nothing(name, make, session, monkeypatch):
    monkeypatch.setattr(Session, "graph", lambda *_: pytest.fail("a job was started"))
    form, _ = make()
    assert (form.name, form.refusal(), files(session)) == (name, None, {})
    assert min(form.costs.task_bytes, form.costs.pass_bytes) > 0


@pytest.mark.parametrize("on_cluster", [False, True])
def test_its_products_are_the_references(request, name, make, on_cluster):
    if on_cluster:
        request.getfixturevalue("client")
    for kernel in kernels_of(name):
        form, prepare_it = make(kernel)
        prepare_it()
        for ngrams, columns in [(NGRAMS, 1), (NGRAMS, 11), ((4, 4), 3), ((4, 5), 8)]:
            block, operator = vectors(columns), form.operator(FeatureMap(kernel, ngrams), [WHOLE])
            product = operator.product(block, np.zeros(columns, int))
            np.testing.assert_allclose(product, block @ expected(kernel, ngrams), atol=2e-6)
            np.testing.assert_array_equal(operator.product(block, np.zeros(columns, int)), product)


def test_it_solves_folds_as_a_dense_eigensolver_does(make):
    form, prepare_it = make()
    prepare_it()
    operator = form.operator(FeatureMap(ngrams=NGRAMS), FOLDS)
    solved = list(solve_splits(lambda *_: operator, form.solvers, Setting(NGRAMS), FOLDS, [0.2]))
    assert [fold for fold, _ in solved] == [0, 1, 2]
    for fold, fit in solved:
        kept, kernel = FOLDS[fold].training, expected("presence")
        _, scores = reference.kda(kernel[kept][:, kept], FOLDS[fold].known, kernel[:, kept])
        np.testing.assert_allclose(fit.rule.scores(fit.projections), scores, atol=1e-6)


def test_preparing_again_computes_nothing(make, session):
    form, prepare_it = make()
    first, stored = prepare_it(), files(session)
    again = make()[1]()
    for pieces in ("tiles", "shards"):
        counts = first.get(f"{pieces}_computed", 0), again.get(f"{pieces}_reused", 0)
        assert counts == (getattr(form.costs, pieces),) * 2
    assert not any(count for key, count in again.items() if key.endswith("_computed"))
    assert files(session) == stored


def test_its_costs_foretell_the_store(name, make, session):
    form, prepare_it = make(kernels_of(name)[-1])
    prepare_it()
    # The estimate counts labels, which this job has none of, and not the manifest.
    assert len(files(session)) == pytest.approx(form.costs.files, abs=8)
    chunks = sum(size for key, size in files(session).items() if not key.endswith(".json"))
    # Within 30%, once an allowance of up to a disk block for each array is taken off.
    assert 0.7 * chunks <= form.costs.disk <= 1.3 * chunks + 4096 * form.costs.files // 2


def test_it_is_refused_with_the_need_and_the_limit(make, monkeypatch):
    monkeypatch.setattr(Session, "resources", Resources(1, 1, 9000))
    refusal = make()[0].refusal()
    assert ("of memory" in refusal, "9.0 kB" in refusal) == (True, True)


def test_it_lists_its_arrays_and_gives_the_norms(name, make, session):
    form, prepare_it = make(kernel := kernels_of(name)[-1])
    prepare_it()
    found = arrays_among(session.store.folder.sizes())
    arrays = {key for key in found if not key.startswith("partitions")}
    assert arrays == {key for each in form.stored for key in each.arrays()}
    squares = reference.kernel(TEXTS, None, kernel, (4, 5), normalize=False).diagonal()
    inverse_norms, weighting = form.scaling(FeatureMap(kernel, (4, 5)), WHOLE)
    np.testing.assert_allclose(inverse_norms**2 * squares, squares > 0)
    assert weighting is None


@pytest.mark.parametrize("scheme", ["idf", "nb"])
@pytest.mark.parametrize(
    "name",
    [name for name in FORMS if not FORMS[name].incompatibility(KernelOptions(weighting="nb"))],
)
def test_a_form_that_takes_weights_learns_them_for_each_split(make, scheme):
    form, prepare_it = make(weighting=scheme)
    prepare_it()
    block = vectors(3) * [split.training for split in FOLDS]
    product = form.operator(FeatureMap("presence", NGRAMS, scheme), FOLDS).product(
        block, np.arange(3)
    )
    for at, split in enumerate(FOLDS):
        training = [text for text, kept in zip(TEXTS, split.training, strict=True) if kept]
        known = split.known.tolist()
        kernel = reference.weighted_kernel(TEXTS, training, known, "presence", NGRAMS, scheme)
        np.testing.assert_allclose(product[at], kernel @ block[at, split.training], atol=1e-6)
