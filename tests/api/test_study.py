import html
import json
import math
import re
import shlex
from functools import cache

import numpy as np
import pytest
import reference
from corpora import make_reviews, read_csv, write_csv
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import dask_sk
from dask_sk import InputError

ROWS = make_reviews(180, noise=0.5)
TEXTS, LABELS, DOMAINS = map(np.array, zip(*ROWS, strict=True))
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    corpus = write_csv(folder / "my reviews.csv", ROWS)
    dask_sk.study(corpus, output=folder / "out", domain_column="domain", folds=3)
    return folder / "out"


@pytest.fixture(scope="module")
def result(folder):
    return json.loads((folder / "results.json").read_text())


def sides(cell):
    target = cell["target"] == DOMAINS
    return (cell["source"] == DOMAINS if cell["source"] else ~target), target


@cache
def words_are_right(source_name, target_name):
    """Whether the word n-gram SVM gets each of a cell's documents right."""
    source, target = sides({"source": source_name, "target": target_name})
    words = TfidfVectorizer(ngram_range=(1, 3), token_pattern=r"\w+", sublinear_tf=True)
    svm = make_pipeline(words, LinearSVC(random_state=0))
    if source_name == target_name:
        return cross_val_predict(svm, TEXTS[source], LABELS[source], cv=FOLDS) == LABELS[target]
    return svm.fit(TEXTS[source], LABELS[source]).predict(TEXTS[target]) == LABELS[target]


def kernel_is_right(gram, cell, alpha):
    source, target = sides(cell)
    training, test, labels = gram[source][:, source], gram[target][:, source], LABELS[source]
    parts = [(np.arange(len(labels)), np.arange(len(test)))]
    if cell["experiment"] == "single_domain":
        parts = FOLDS.split(labels, labels)
    scores = np.empty(len(test))
    for ours, tested in parts:
        rows = test[tested][:, ours]
        scores[tested] = reference.decisions(training[ours][:, ours], labels[ours], rows, alpha)
    return np.where(scores > 0, "pos", "neg") == LABELS[target]


def p_values(ours, theirs):
    """Pearson's chi-squared and McNemar's exact test, by the textbook formulas."""
    size, right = len(ours), int(ours.sum() + theirs.sum())
    statistic = 2 * size * int(ours.sum() - theirs.sum()) ** 2 / (right * (2 * size - right))
    wins, losses = int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
    tail = sum(math.comb(wins + losses, k) for k in range(min(wins, losses) + 1))
    return math.erfc(math.sqrt(statistic / 2)), min(2 * tail / 2 ** (wins + losses), 1)


@pytest.mark.slow
@pytest.mark.parametrize("kernel", reference.KERNELS)
def test_every_cell_curve_and_p_value_equals_a_separate_dense_solve(result, kernel):
    gram = reference.kernel(TEXTS, None, kernel)
    cells = [cell for cell in result["results"] if cell["method"] == kernel]
    assert len(cells) == 3 + 3 + 6
    for cell in cells:
        assert len(cell["accuracy_by_alpha"]) == 10
        for alpha, accuracy in [(0.2, cell["accuracy"]), *cell["accuracy_by_alpha"][::3]]:
            assert accuracy == kernel_is_right(gram, cell, alpha).mean()
        theirs = words_are_right(cell["source"], cell["target"])
        expected = p_values(kernel_is_right(gram, cell, 0.2), theirs)
        assert (cell["chi_squared_p"], cell["mcnemar_p"]) == pytest.approx(expected)
    assert min(cell["mcnemar_p"] for cell in cells) < 0.5, "the methods differ somewhere"


def test_the_baseline_is_a_word_ngram_svm(result):
    cells = [cell for cell in result["results"] if cell["method"] == "word n-grams"]
    assert len(cells) == 12
    for cell in cells:
        assert cell["accuracy"] == words_are_right(cell["source"], cell["target"]).mean()


def test_one_kernel_serves_every_split_and_the_files_agree(folder, result):
    assert result["tiles_computed"] == 3 * 4
    first = read_csv(folder / "single_domain.csv")[0]
    assert first["target"] == "books"
    assert first["presence"] == f"{100 * result['results'][0]['accuracy']:.1f}"
    assert len(read_csv(folder / "results.csv")) == 48
    assert r"films $\to$ books &" in (folder / "single_source.tex").read_text()
    page = (folder / "report.html").read_text()
    assert (page.count("data:image/svg+xml"), "http" in page.replace("http-equiv", "")) == (
        2,
        False,
    )


@pytest.mark.slow
def test_the_reports_command_repeats_the_study(cli, monkeypatch, tmp_path, folder, result):
    command = re.search("<pre>(.*)</pre>", (folder / "report.html").read_text())[1]
    monkeypatch.chdir(tmp_path)
    assert (
        cli(*shlex.split(html.unescape(command))[1:], "--json").json["results"] == result["results"]
    )


def test_one_domain_gives_one_table_and_repeats_are_counted(cli, tmp_path):
    corpus = write_csv(tmp_path / "in.csv", [row[:2] for row in ROWS[:30] * 2])
    ran = cli(
        "study", corpus, "--output", tmp_path / "out", "--kernel", "presence", "--no-baseline"
    )
    assert ("Single-domain" in ran.out, "source" in ran.out.partition("Report")[0]) == (True, False)
    assert re.search(r"\d+ of 60 test documents .* also occur in training", ran.err)


@pytest.mark.slow
def test_tuning_never_sees_the_target(tmp_path):
    def tuned(rows):
        options = {"kernel": "presence", "alpha": "auto", "weighting": "nb", "baseline": False}
        corpus = write_csv(tmp_path / "in.csv", rows)
        study = dask_sk.study(corpus, output=tmp_path, domain_column="domain", folds=2, **options)
        return [c for c in study["results"] if c["target"] == "books" != c["source"]]

    other = {"neg": "pos", "pos": "neg"}
    swapped = [(t, other[label] if d == "books" else label, d) for t, label, d in ROWS]
    for first, second in zip(tuned(ROWS), tuned(swapped), strict=True):
        assert (first["alpha"], first["confusion"]) == (second["alpha"], second["confusion"][::-1])


@pytest.mark.slow
def test_domain_names_stay_text(tmp_path):
    names = {"books": "=SUM(A1)", "films": "<script>$x^$", "kitchen": "厨房_&_50%"}
    corpus = write_csv(tmp_path / "in.csv", [(t, label, names[d]) for t, label, d in ROWS])
    dask_sk.study(corpus, output=tmp_path, domain_column="domain", kernel="presence", folds=2)
    assert read_csv(tmp_path / "multi_source.csv")[1]["target"] == "'=SUM(A1)"
    assert r"厨房\_\&\_50\%" in (tmp_path / "multi_source.tex").read_text()
    for name in ("report.html", "source_by_target.svg"):
        assert "<script" not in (tmp_path / name).read_text()


def test_a_domain_that_cannot_be_studied_is_named(tmp_path):
    corpus = write_csv(tmp_path / "in.csv", [*ROWS, ("a lone review", "pos", "toys")])
    with pytest.raises(InputError, match="'toys' has only one class"):
        dask_sk.study(corpus, output=tmp_path / "out", domain_column="domain")
