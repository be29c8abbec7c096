import shutil
import subprocess

import numpy as np
import pytest
import reference
from corpora import make_reviews, read_csv, texts_and_labels, write_csv
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import dask_sk
from dask_sk import KernelDiscriminantAnalysis, StringKernelKDA, load_model

TEXTS, LABELS = texts_and_labels(240)
PAPER = ("--preset", "paper")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    StringKernelKDA(calibrate=True).fit(TEXTS, LABELS).save(folder)
    return folder


@pytest.fixture
def test(tmp_path):
    return write_csv(tmp_path / "test.csv", make_reviews(60, seed=1))


@pytest.mark.slow
def test_a_model_predicts_in_a_fresh_process_without_its_store(shell, tmp_path, reviews, test):
    store, model, output = (tmp_path / name for name in ("store", "model", "out.csv"))
    trained = shell("train", reviews, *PAPER, "--model", model, "--store", store, "--json")
    assert (trained.json["documents"], trained.json["tiles_computed"]) == (240, 4)
    assert "Dashboard" not in trained.err, "on one machine it trains on threads"
    shutil.rmtree(store)
    predicted = shell("predict", model, test, "--output", output, "--json")
    assert predicted.json["documents"] == 60
    assert "Dashboard" not in predicted.err, "a small batch needs no cluster"
    new, rows = texts_and_labels(60, seed=1)[0], read_csv(output)
    expected = reference.decisions(reference.kernel(TEXTS), LABELS, reference.kernel(new, TEXTS))
    np.testing.assert_allclose([float(row["score"]) for row in rows], expected, atol=1e-6)
    assert [(row["id"], row["label"]) for row in rows] == [
        (str(at), label) for at, label in enumerate(load_model(model).predict(new))
    ]


@pytest.mark.parametrize("gram", ["tiles", "implicit"])
def test_cross_validation_equals_refitting_each_fold(cli, reviews, gram):
    options = (*PAPER, "--folds", 4, "--seed", 3, "--gram", gram, "--json")
    result = cli("evaluate", reviews, *options).json
    folds = StratifiedKFold(4, shuffle=True, random_state=3)
    kernel = reference.kernel(TEXTS)
    predicted = cross_val_predict(KernelDiscriminantAnalysis(), kernel, LABELS, cv=folds)
    assert result["accuracy"] == np.mean(predicted == LABELS)
    assert result["majority_baseline"] == 0.5


@pytest.mark.slow
def test_weights_are_learnt_inside_each_fold(cli, tmp_path):
    corpus = write_csv(tmp_path / "noisy.csv", make_reviews(120, noise=0.8))
    result = cli("evaluate", corpus, *PAPER, "--folds", 3, "--weighting", "nb", "--json").json
    texts, labels = texts_and_labels(120, noise=0.8)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    predicted = cross_val_predict(StringKernelKDA(weighting="nb"), texts, labels, cv=folds)
    assert result["accuracy"] == np.mean(predicted == labels)


def test_evaluate_prints_every_measure(cli, reviews, test):
    ran = cli("evaluate", reviews, "--test", test, "--max-features", 200, "--calibrate")
    for words in ("Accuracy:", "Macro-F1", "precision", "recall", "Confusion", "Majority-class"):
        assert words in ran.out
    assert "before pruning" in ran.out
    assert "Read 240 documents: 'neg' 120, 'pos' 120." in ran.err


@pytest.mark.slow
def test_test_labels_change_neither_the_tuning_nor_the_predictions(cli, tmp_path, reviews):
    rows, results = make_reviews(60, seed=1), []
    for swap in ({"neg": "neg", "pos": "pos"}, {"neg": "pos", "pos": "neg"}):
        test = write_csv(tmp_path / "test.csv", [(text, swap[label]) for text, label, _ in rows])
        options = ("--ngrams", "auto", "--alpha", "auto", "--store", tmp_path / "store", "--json")
        results.append(cli("evaluate", reviews, "--test", test, *options).json)
    first, second = results
    assert (first["ngrams"], first["alpha"]) == (second["ngrams"], second["alpha"])
    assert first["confusion"] == second["confusion"][::-1]
    assert first["accuracy"] > 0.8


@pytest.mark.slow
def test_test_labels_in_another_case_are_the_same_classes(cli, tmp_path, reviews, test):
    rows = [(text, label.upper()) for text, label, _ in make_reviews(60, seed=1)]
    upper = write_csv(tmp_path / "upper.csv", rows)
    clean, other = (cli("evaluate", reviews, "--test", each, "--json") for each in (test, upper))
    assert other.json["confusion"] == clean.json["confusion"]


def test_groups_keep_near_repeats_together(cli, tmp_path):
    reviews = enumerate(make_reviews(40, noise=1))
    rows = [(text + "!" * n, label, at) for at, (text, label, _) in reviews for n in range(4)]
    corpus = write_csv(tmp_path / "dump.csv", rows, ("text", "label", "product"))
    flattered = cli("evaluate", corpus, "--json").json
    grouped = cli("evaluate", corpus, "--group-column", "product", "--json").json
    assert (grouped["warnings"], flattered["accuracy"]) == ([], 1)
    assert grouped["accuracy"] < 0.8


def test_pruning_keeps_the_stated_number(cli, tmp_path, reviews):
    result = cli("train", reviews, "--model", tmp_path / "m", "--max-features", 500, "--json").json
    assert result["features"] == 500 < result["features_before_pruning"]
    assert load_model(tmp_path / "m").score(*texts_and_labels(100, seed=1)) > 0.85


def test_predict_gives_a_row_for_every_row_and_keeps_text_as_text(cli, tmp_path, model):
    ids = ["=1+1", "@x", "-1", "007", "+cmd", "NA"]
    corpus = write_csv(
        tmp_path / "in.csv", [(i, TEXTS[0] * (i != "007")) for i in ids], ("key", "text")
    )
    assert (
        cli("predict", model, corpus, "--id-column", "key", "--output", tmp_path / "o.csv").status
        == 0
    )
    rows = read_csv(tmp_path / "o.csv")
    assert [row["id"] for row in rows] == ["'=1+1", "'@x", "-1", "007", "'+cmd", "NA"]
    assert list(rows[0]) == ["id", "label", "score", "p_neg", "p_pos"]
    assert all(float(row["p_neg"]) + float(row["p_pos"]) == pytest.approx(1) for row in rows)


@pytest.mark.slow
def test_predict_from_standard_input_to_standard_output(shell, model):
    ran = shell("predict", model, "-", stdin="superb and charming\n\nawful tedious waste\n")
    assert [line.split(",")[1] for line in ran.out.splitlines()[1::2]] == ["pos", "neg"]


def test_a_failed_prediction_leaves_the_old_output(cli, tmp_path, model):
    (tmp_path / "in.txt").write_bytes(b"fine line\n" * 50_000 + b"caf\xe9\n")
    (tmp_path / "out.csv").write_text("precious")
    ran = cli("predict", model, tmp_path / "in.txt", "--output", tmp_path / "out.csv")
    assert (ran.status, "--encoding" in ran.err) == (2, True)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["in.txt", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "precious"


def test_explain_shows_markup_and_escape_codes_as_text(cli, tmp_path, model):
    text = "<script>alert(1)</script> [bold]superb \x1b[2J but awful"
    corpus = write_csv(tmp_path / "in.csv", [(text, "<b>")], ("text", "id"))
    ran = cli("explain", model, corpus, "--id-column", "id", "--output", tmp_path / "page.html")
    assert "[bold]superb" in ran.out
    assert "\x1b" not in ran.out
    page = (tmp_path / "page.html").read_text()
    assert ("<script" in page, "<b>" in page, "&lt;script&gt;" in page) == (False, False, True)
    (one,) = cli("explain", model, corpus, "--json").json["explanations"]
    assert sum(one["contributions"]) + one["offset"] == pytest.approx(one["score"])


def test_every_export_holds_the_kernel(cli, tmp_path, test):
    store, texts = tmp_path / "store", texts_and_labels(60, seed=1)[0]
    cli("kernel", test, "--store", store, "--kernel", "spectrum", "--tile-size", 25)
    for name in ("npy", "text", "libsvm"):
        assert cli("export", store, "--format", name, "--output", tmp_path / name).status == 0
    kernel = np.load(tmp_path / "npy")
    np.testing.assert_allclose(kernel, reference.kernel(texts, None, "spectrum"), atol=1e-7)
    counts = reference.kernel(texts, None, "spectrum", normalize=False)
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "text", int, delimiter=" "), counts)
    label, *pairs = (tmp_path / "libsvm").read_text().splitlines()[7].split(" ")
    columns, values = zip(*(pair.split(":") for pair in pairs), strict=True)
    assert (label, columns, values[0]) == ("2", tuple(map(str, range(61))), "8")
    np.testing.assert_array_equal(np.array(values[1:], np.float32), kernel[7])


@pytest.mark.skipif(not shutil.which("svm-train"), reason="LIBSVM's svm-train is not installed")
def test_libsvm_itself_trains_and_predicts_on_exports(cli, tmp_path, reviews, test):
    cli("kernel", reviews, "--store", tmp_path / "train")
    cli("kernel", test, "--against", reviews, "--store", tmp_path / "test")
    for name in ("train", "test"):
        cli("export", tmp_path / name, "--format", "libsvm", "--output", tmp_path / f"{name}.svm")
    subprocess.run(["svm-train", "-q", "-t", "4", "train.svm", "svm"], cwd=tmp_path, check=True)
    subprocess.run(["svm-predict", "-q", "test.svm", "svm", "out"], cwd=tmp_path, check=True)
    assert np.mean(np.loadtxt(tmp_path / "out") == [1, 2] * 30) > 0.85


def test_plan_status_and_verify(cli, tmp_path, reviews):
    store = tmp_path / "store"
    assert "count tiles" in cli("plan", reviews, *PAPER).out
    assert "4 computed" in cli("kernel", reviews, "--store", store).out
    assert "Complete." in cli("status", store).out
    assert cli("verify", store).status == 0
    next((store / "counts").rglob("c.0.0")).write_bytes(b"")
    damaged = cli("verify", store)
    assert (damaged.status, "damaged: counts/presence/" in damaged.out) == (1, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train nowhere.csv --model m", "nowhere.csv"),
        ("train empty.csv --model m", "empty"),
        ("train reviews.csv --model m --text-column body", "'text', 'label', 'domain'"),
        ("train sorted.csv --model m --limit 10", "use --sample"),
        ("train reviews.csv --model m --alpha -1", "above 0"),
        ("train reviews.csv --model m --ngrams 9-2", "rising pair"),
        ("train reviews.csv --model m --workers 0", "--workers is 0"),
        ("train reviews.csv --model m --memory-limit lots", "such as 2GB"),
        ("train reviews.csv --model m --kernel presence --kernel spectrum", "dask-sk study"),
        ("train reviews.csv --model .", "is not a model"),
        ("train reviews.csv --model reviews.csv", "is a file"),
        ("train reviews.csv --model m --store m", "separate folders"),
        ("train reviews.csv --model m --store .", "separate folders"),
        ("kernel reviews.csv --store .", "is not a store"),
        ("kernel reviews.csv --store s --append", "Leave out --append"),
        ("kernel reviews.csv --store s --scheduler-file none.json", "no scheduler file"),
        ("evaluate reviews.csv --folds 1", "from 2 to"),
        ("evaluate reviews.csv --folds 500", "Lower --folds"),
        ("evaluate reviews.csv --test stars.csv", "none of the training labels"),
        ("evaluate reviews.csv --max-features 9", "needs --test"),
        ("predict nothing reviews.csv", "no model"),
        ("predict MODEL reviews.csv --output reviews.csv", "is an input"),
        ("predict MODEL reviews.csv --output o.xlsx", ".tsv or .jsonl"),
        ("predict MODEL reviews.csv --json", "Give --output"),
        ("study reviews.csv --output reviews.csv", "not a folder"),
        ("status .", "no store"),
        ("export . --format xml", "npy, libsvm, text"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(
    cli, monkeypatch, tmp_path, reviews, model, words, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.csv").touch()
    write_csv("sorted.csv", sorted(make_reviews(40), key=lambda row: row[1]))
    write_csv("stars.csv", [("some text", "1"), ("more text", "5")])
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    ran = cli(*words.replace("MODEL", str(model)).split())
    assert (ran.status, ran.out, ran.err.count("Error:")) == (2, "", 1)
    assert message in ran.err.partition("Error:")[2]
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_an_unknown_keyword_is_not_ignored(reviews):
    with pytest.raises(TypeError, match="ngram_range"):
        dask_sk.evaluate(reviews, ngram_range=(1, 2))
