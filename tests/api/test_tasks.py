"""Numbers, several labels, weights and `--auto`, through the commands."""

import shlex

import numpy as np
import pytest
import reference
from corpora import make_ratings, make_reviews, make_tagged, read_csv, write_csv
from scipy.stats import pearsonr
from sklearn import metrics
from sklearn.linear_model import Ridge
from sklearn.preprocessing import MultiLabelBinarizer

import dask_sk

STARS = ("--task", "regress", "--label-column", "stars")
TAGS = ("--task", "multilabel", "--label-column", "tags", "--label-separator", ";")


def test_a_regression_is_measured_and_predicted_as_scikit_learn_would(cli, ratings, tmp_path):
    (texts, stars), (new, truth) = make_ratings(150), make_ratings(60, seed=1)
    x = reference.explicit(texts + new)
    expected = Ridge(0.2).fit(x[:150], stars).predict(x[150:])
    grades = np.rint(expected.clip(1, 5)).astype(int)
    test = write_csv(tmp_path / "test.csv", list(zip(new, truth, strict=True)), ("text", "stars"))
    result = cli("evaluate", ratings, "--test", test, *STARS, "--preset=paper", "--json").json
    assert [
        result[key] for key in ("rmse", "mae", "pearson", "qwk", "mean_baseline")
    ] == pytest.approx(
        [
            metrics.root_mean_squared_error(truth, expected),
            metrics.mean_absolute_error(truth, expected),
            pearsonr(truth, expected)[0],
            metrics.cohen_kappa_score(truth, grades, labels=range(1, 6), weights="quadratic"),
            metrics.root_mean_squared_error(truth, [np.mean(stars)] * 60),
        ],
        abs=1e-5,
    )
    assert (
        result["grid"]["counts"]
        == metrics.confusion_matrix(truth, grades, labels=range(1, 6)).tolist()
    )
    assert cli("train", ratings, "--model", tmp_path / "m", *STARS, "--preset=paper").status == 0
    assert (
        "Wrote 60 predictions to"
        in cli("predict", tmp_path / "m", test, "--output", tmp_path / "out.csv").out
    )
    rows = read_csv(tmp_path / "out.csv")
    assert [int(row["label"]) for row in rows] == grades.tolist()
    assert [float(row["score"]) for row in rows] == pytest.approx(expected, abs=1e-5)
    assert "towards high" in cli("explain", tmp_path / "m", test, "--limit", 1).out
    assert "predicts numbers" in cli("predict", tmp_path / "m", test, "--top", 2).err


@pytest.mark.slow
@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("PNG", b"\x89PNG")])
def test_folds_of_a_regression_are_plotted(cli, ratings, tmp_path, suffix, start):
    ran = cli("evaluate", ratings, *STARS, "--folds", 3, "--plot", tmp_path / f"plot.{suffix}")
    assert all(
        words in ran.out for words in ("RMSE: 0.", "Quadratic weighted kappa", "predicted \\ true")
    )
    assert (tmp_path / f"plot.{suffix}").read_bytes().startswith(start)


def test_fractional_targets_have_no_kappa(tmp_path):
    rows = [
        (text, f"{stars + at / 100:.2f}".replace(".", ","))
        for at, (text, stars) in enumerate(zip(*make_ratings(60), strict=True))
    ]
    result = dask_sk.evaluate(
        write_csv(tmp_path / "in.csv", rows), task="regress", alpha="auto", folds=3
    )
    assert ("qwk" in result, result["rmse"] < result["mean_baseline"], len(result["folds"])) == (
        False,
        True,
        3,
    )


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["ridge", "svm"])
def test_several_labels_are_measured_as_they_are_predicted(cli, tagged, tmp_path, learner):
    new, truth = make_tagged(60, seed=1)
    truth[0] = ["unheard"]
    test = write_csv(
        tmp_path / "test.csv", list(zip(new, map(";".join, truth), strict=True)), ("text", "tags")
    )
    result = cli("evaluate", tagged, "--test", test, *TAGS, "--learner", learner, "--json").json
    assert cli("train", tagged, "--model", tmp_path / "m", *TAGS, "--learner", learner).status == 0
    dask_sk.predict(tmp_path / "m", test, output=tmp_path / "out.csv")
    rows, marks = (
        read_csv(tmp_path / "out.csv"),
        MultiLabelBinarizer(classes=list(result["classes"])).fit_transform,
    )
    said = [row["label"].split(";") if row["label"] else [] for row in rows]
    assert said == [
        [k for k in list(result["classes"])[:5] if float(row[f"score_{k}"]) > 0] for row in rows
    ]
    for kind in ("micro", "macro"):
        assert result[f"{kind}_f1"] == pytest.approx(
            metrics.f1_score(marks(truth), marks(said), average=kind)
        )
    each = metrics.f1_score(marks(truth), marks(said), average=None)
    assert [one["f1"] for one in result["classes"].values()] == pytest.approx(each)
    assert (result["micro_f1"] > 0.85, "'unheard'" in result["warnings"][0]) == (True, True)


@pytest.mark.slow
def test_folds_of_several_labels(cli, tagged):
    ran = cli("evaluate", tagged, *TAGS, "--folds", 2, "--weighting", "nb", "--alpha", "auto")
    assert ("Micro-F1: 0.9" in ran.out or "Micro-F1: 0.8" in ran.out, "kitchen" in ran.out) == (
        True,
        True,
    )


@pytest.mark.slow
def test_a_weight_column_equals_repeated_rows(tmp_path):
    rows = [(text, label, at % 3) for at, (text, label, _) in enumerate(make_reviews(60))]
    weighted = write_csv(tmp_path / "a.csv", rows, ("text", "label", "times"))
    repeated = write_csv(tmp_path / "b.csv", [row[:2] for row in rows for _ in range(row[2])])
    dask_sk.train(weighted, model=tmp_path / "a", weight_column="times")
    dask_sk.train(repeated, model=tmp_path / "b")
    texts = [row[0] for row in rows]
    np.testing.assert_allclose(
        *(dask_sk.load_model(tmp_path / k).decision_function(texts) for k in "ab"), atol=1e-5
    )
    assert (
        dask_sk.evaluate(
            weighted,
            test=write_csv(tmp_path / "c.csv", make_reviews(20, seed=1)),
            weight_column="times",
        )["accuracy"]
        > 0.7
    )


@pytest.fixture
def short(tmp_path):
    """Only single characters tell these classes apart."""
    chance, alphabets = np.random.default_rng(0), ("abcdefghijkl", "ijklmnopqrst", "qrstuvwxyzab")
    rows = [("".join(chance.choice(list(alphabets[at % 3]), 6)), at % 3) for at in range(90)]
    return write_csv(tmp_path / "short.csv", rows)


@pytest.mark.slow
def test_auto_finds_what_suits_the_corpus_and_says_how_to_repeat_it(cli, short, tmp_path):
    ran = cli("train", short, "--model", tmp_path / "auto", "--auto")
    flags = shlex.split(ran.out.partition("replace --auto with:")[2].splitlines()[0])
    assert cli("train", short, "--model", tmp_path / "again", *flags).status == 0
    chosen, again = (dask_sk.load_model(tmp_path / name) for name in ("auto", "again"))
    texts = [row["text"][::-1] for row in read_csv(short)]
    assert (chosen.ngram_range_[0], chosen.get_params()) == (1, again.get_params())
    np.testing.assert_allclose(
        chosen.decision_function(texts), again.decision_function(texts), atol=1e-5
    )


@pytest.mark.slow
def test_auto_keeps_what_was_given_and_never_sees_the_test(short, tmp_path):
    given = {"auto": True, "learner": "kda", "ngrams": "1-2", "weighting": "idf"}
    other = write_csv(tmp_path / "other.csv", [("abc", 1), ("mno", 0)])
    first, second = (dask_sk.evaluate(short, test=test, **given) for test in (short, other))
    assert first["auto_options"] == second["auto_options"]
    assert first["auto_options"].startswith("--ngrams 1-2 --weighting idf --learner kda")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--task regress --learner svm", "svm cannot learn the task regress. Use ridge."),
        ("--task multilabel --learner kda", "Use ridge or svm"),
        ("--task regress --calibrate", "not for numbers"),
        ("--task regress", "line 2, has the target 'neg'"),
        ("--learner svm --rule cosine", "for KDA"),
        ("--label-separator ;", "--task multilabel"),
        ("--plot out.svg", "--task regress"),
        ("--task regress --plot out.txt", ".svg, .png or .pdf"),
        ("--max-size 1MB", "needs --test"),
        ("--max-size 5", "10kB or more"),
        ("--embed-share 0.2", "add --embed"),
        ("--embed x --embed-share 2", "from 0 to 1"),
        ("--weight-column domain", "line 2, has the weight 'books'"),
    ],
)
def test_mistakes_are_named(cli, reviews, words, message):
    ran = cli("evaluate", reviews, *words.split())
    assert (ran.status, message in ran.err) == (2, True), ran.err
