"""`--auto` keeps the settings in force unless others are better, and never reads the clock."""

import itertools
import time

import numpy as np
import pytest
from corpora import make_reviews, write_csv
from scipy.stats import ttest_rel

import dask_sk
from dask_sk.evaluation.search import Search, along, is_real_gain
from dask_sk.evaluation.tuning import ALPHAS, Tuner
from dask_sk.learn.learner import Setting

CHOSEN = ("ngrams", "weighting", "learner", "rule", "alpha")


def chosen(corpus, **options):
    result = dask_sk.train(corpus, model=corpus.parent / "model", **options)
    return {name: result[name] for name in CHOSEN}


@pytest.fixture
def reviews(tmp_path):
    return write_csv(tmp_path / "in.csv", make_reviews(120, noise=0.6))


@pytest.fixture
def trials(monkeypatch):
    tried, trial = [], Tuner._trial
    monkeypatch.setattr(Tuner, "_trial", lambda *given: tried.append(given[1]) or trial(*given))
    return tried


@pytest.mark.parametrize("seed", range(20))
def test_a_gain_is_real_when_a_paired_t_is_above_two(seed):
    before, gains = np.random.default_rng(seed).normal([[0], [0.3]], size=(2, 50))
    assert is_real_gain(before, before + gains) == (ttest_rel(before + gains, before)[0] > 2)


@pytest.mark.parametrize(("seconds", "alpha"), [(1.9, 0.5), (2, 1), (3.5, 2), (100, 5)])
def test_a_search_goes_as_far_as_its_work_pays_for(seconds, alpha):
    def trial(setting):
        return np.full(3, -abs(setting.alpha - 5))

    search = Search(Setting(alpha=0.5), trial, lambda _: 1, seconds)
    assert search.climb([[along("alpha", ALPHAS, by) for by in (1, -1)]]).alpha == alpha
    assert (len(search.tried) <= seconds, search.is_cut_short) == (True, seconds < 100)


@pytest.mark.slow
def test_neither_the_clock_nor_the_memory_changes_the_trials(monkeypatch, reviews, trials):
    first = chosen(reviews, auto=True, auto_seconds=0.5), trials.copy()
    trials.clear()
    ticks = itertools.count(step=1000)
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks))
    monkeypatch.setattr("dask_sk.learn.solving.BLOCK_VALUES", 1)
    assert (chosen(reviews, auto=True, auto_seconds=0.5), trials) == first
    assert 5 <= len(trials) < 10


@pytest.mark.parametrize(
    "options", [{}, {"preset": "paper"}, {"learner": "kda"}, {"task": "multilabel"}]
)
def test_with_no_work_to_spend_it_keeps_the_settings_in_force(reviews, options):
    with pytest.warns(dask_sk.CorpusWarning, match="Raise --auto-seconds"):
        found = chosen(reviews, auto=True, auto_seconds=0.01, **options)
    assert found == chosen(reviews, **options)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")
@pytest.mark.parametrize("options", [{}, {"preset": "paper"}])
@pytest.mark.parametrize("tuned", [{"auto": True}, {"ngrams": "auto", "alpha": "auto"}])
def test_where_no_setting_is_better_the_one_in_force_stays(tmp_path, options, tuned):
    """No two texts share a character, so every model scores the held-out ones alike."""
    rows = [(chr(0x4E00 + at) * 12, at % 2) for at in range(40)]
    corpus = write_csv(tmp_path / "in.csv", rows)
    assert chosen(corpus, pad=False, **options, **tuned) == chosen(corpus, pad=False, **options)
