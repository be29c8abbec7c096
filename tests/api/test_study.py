import html
import json
import re
import shlex

import numpy as np
import pytest
import reference
from corpora import make_reviews, read_csv, write_csv
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import dask_sk
from dask_sk import InputError, KernelDiscriminantAnalysis

ROWS = make_reviews(180, noise=0.5)
TEXTS, LABELS, DOMAINS = map(np.array, zip(*ROWS, strict=True))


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


@pytest.mark.parametrize("kernel", reference.KERNELS)
def test_every_cell_and_curve_equals_a_separate_dense_solve(result, kernel):
    gram = reference.kernel(TEXTS, None, kernel)
    cells = [cell for cell in result["results"] if cell["method"] == kernel]
    assert len(cells) == 3 + 3 + 6
    for cell in cells:
        source, target = sides(cell)
        training, test = gram[source][:, source], gram[target][:, source]
        for alpha, accuracy in [(0.2, cell["accuracy"]), cell["accuracy_by_alpha"][-1]]:
            if cell["experiment"] == "single_domain":
                folds = StratifiedKFold(3, shuffle=True, random_state=0)
                model = KernelDiscriminantAnalysis(alpha)
                predicted = cross_val_predict(model, training, LABELS[source], cv=folds)
            else:
                scores = reference.decisions(training, LABELS[source], test, alpha)
                predicted = np.where(scores > 0, "pos", "neg")
            assert accuracy == np.mean(predicted == LABELS[target])
        assert 0 <= min(cell["chi_squared_p"], cell["mcnemar_p"]) <= 1


def test_the_baseline_is_a_word_ngram_svm(result):
    words = TfidfVectorizer(ngram_range=(1, 3), token_pattern=r"\w+", sublinear_tf=True)
    cells = [c for c in result["results"][12:] if c["method"] == "word n-grams"]
    assert len(cells) == 9
    for cell in cells:
        source, target = sides(cell)
        svm = make_pipeline(words, LinearSVC(random_state=0)).fit(TEXTS[source], LABELS[source])
        assert cell["accuracy"] == svm.score(TEXTS[target], LABELS[target])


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
