"""Programs and scripts that were written against a release keep working. Only add to these."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import reference
from corpora import read_csv, texts_and_labels
from release import record, scenarios
from release.comparing import assert_holds
from release.scenarios import SCENARIOS, run
from subsumption.samples import reviews

import dask_sk

NAMES, COMMANDS, RESULTS = (
    json.loads((Path(__file__).parent / f"0.1.0/{name}.json").read_text())
    for name in ("names", "commands", "results")
)
# 0.1.0 calibrated this pruned model by the whole one's scores.
del RESULTS["evaluate test"]["calibration_error"]
CLUSTER = {"workers": None, "memory_limit": None, "scheduler": None, "scheduler_file": None}
READING = {
    **dict.fromkeys(NAMES["read_corpus"]["call"].keys() - {"paths"}),
    **{"keep_neutral": False, "seed": 0},
}
TEXTS, LABELS = texts_and_labels(45, 3)

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


@pytest.fixture(scope="module")
def client():
    with scenarios.small_cluster() as client:
        yield client


@pytest.fixture(scope="module")
def furnished(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("furnished")
    scenarios.furnish(folder, client)
    return folder


@pytest.fixture
def folder(furnished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(furnished, tmp_path / "here"))
    monkeypatch.syspath_prepend(furnished)


@pytest.mark.parametrize("name", NAMES)
def test_a_name_keeps_its_parameters_defaults_and_bases(name):
    assert name in dask_sk.__all__
    now = record.describe_name(getattr(dask_sk, name))
    for part, released in NAMES[name].items():
        if part == "bases":
            assert set(released) <= set(now[part])
        else:
            assert_extends(now[part], released)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_keeps_its_flags_and_defaults(name):
    now = record.describe_command(scenarios.COMMANDS[name])
    # It has come to repeat, for a 0/1 column for each label.
    now.get("label_column", {})["repeats"] = False
    assert_extends(now, COMMANDS[name])


@pytest.mark.slow
def test_the_demo_saves_its_reviews_but_replaces_no_file(folder):
    said = json.loads(run("demo", "--save", "saved", "--json").stdout)
    again = dask_sk.evaluate("saved/train.csv", test="saved/test.csv")
    assert (again["documents"], again["confusion"]) == (said["documents"], said["confusion"])
    ours = Path("train.csv").read_bytes()
    assert (run("demo", "--save", ".").exit_code, Path("train.csv").read_bytes()) == (2, ours)


def assert_extends(now, released):
    assert {name: now.get(name) for name in released} == released
    assert all(now[name]["default"] != "required" for name in now.keys() - released.keys())


@pytest.mark.parametrize("name", COMMANDS)
def test_the_scenarios_use_every_flag(name):
    """Local workers are slow to start, so not every command is given them."""
    used = {word for line in SCENARIOS.values() if line.startswith(name) for word in line.split()}
    flags = {flag for each in COMMANDS[name].values() for flag in each["flags"]}
    assert flags - used <= {"--json", "--workers", "--memory-limit"}


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENARIOS)
def test_a_command_gives_what_it_gave(request, folder, client, name):
    spacy_model = request.getfixturevalue("spacy_model") if "SPACY" in SCENARIOS[name] else None
    assert_holds(scenarios.as_command(scenarios.words_of(name, client, spacy_model)), RESULTS[name])


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in SCENARIOS if not name.startswith("demo")])
def test_a_function_gives_what_its_command_gave(request, folder, client, name):
    spacy_model = request.getfixturevalue("spacy_model") if "SPACY" in SCENARIOS[name] else None
    words = scenarios.words_of(name, client, spacy_model)
    # Threads are quicker than a scheduler, and only a plan tells them apart.
    if words[-2] == "--scheduler" and words[0] != "plan":
        words = words[:-2]
    recorded = {k: v for k, v in RESULTS[name].items() if k not in ("warnings", "seconds")}
    assert_holds(scenarios.as_function(words), recorded)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "arguments", "keywords"),
    [
        ("train", [], {"model": "new"}),
        ("evaluate", [], {"folds": 2}),
        ("predict", ["model"], {"output": "out.csv"}),
        ("explain", ["model"], {}),
        ("kernel", [], {"store": "s"}),
        ("plan", [], {}),
        ("study", [], {"output": "out", "kernel": "presence", "folds": 2, "baseline": False}),
        ("subsume", [], {"output": "out", "patterns": False}),
    ],
)
def test_a_function_takes_every_reading_and_cluster_keyword(folder, name, arguments, keywords):
    function = getattr(dask_sk, name)
    result = function(*arguments, [Path("train.csv")], **keywords, **READING, **CLUSTER)
    assert result["documents"] == 72
    with pytest.raises(TypeError, match="colour"):
        function(*arguments, "train.csv", **keywords, colour="red")


def test_verify_takes_the_cluster_keywords_and_explain_refuses_a_cluster(folder):
    assert dask_sk.verify(store="store", **CLUSTER)["ok"]
    with pytest.raises(TypeError, match="cluster"):
        dask_sk.explain("model", workers=1)


@pytest.mark.slow
def test_the_files_and_columns_that_commands_write(folder, client):
    at = ("--scheduler", client.scheduler.address)
    header, *rows = run("predict", "model", "train.csv").stdout.splitlines()
    assert (header, len(rows)) == ("id,label,score,p_mixed,p_neg,p_pos", 72)
    run("study", "train.csv", "--output", "a", "--domain-column", "domain", "--folds", 2, *at)
    tables = [f"{each}.{kind}" for each in RESULTS["study"]["test_documents_in_training"]
              for kind in ("csv", "tex")]  # fmt: skip
    shared = {"report.html", "results.csv", "results.json"}
    assert {*shared, *tables, "accuracy_by_alpha.svg"} <= set(os.listdir("a"))
    run("subsume", "films.csv", "--output", "b", "--no-patterns", "--study", *at)
    assert {*shared, "phrases.csv", "accuracy.tex", "selection.svg"} <= set(os.listdir("b"))
    assert list(read_csv("b/phrases.csv")[0])[:4] == ["specific", "type", "gain", "general"]


def test_exit_statuses(folder, monkeypatch):
    assert (run("--version").exit_code, run("-h").exit_code) == (0, 0)
    assert run("train", "absent.csv", "--model", "new").exit_code == 2
    assert run("train", "train.csv").exit_code == 2
    next(Path("store/counts").rglob("c.0.0")).unlink()
    assert run("verify", "store").exit_code == 1
    assert run("export", "store", "--format", "text").exit_code == 1
    monkeypatch.setattr(shutil, "disk_usage", lambda _: type("Usage", (), {"free": 1}))
    assert run("plan", "train.csv").exit_code == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (None, 141)]
)
def test_exit_statuses_of_a_signal_and_a_closed_pipe(folder, number, status):
    os.mkfifo("pipe")
    process = subprocess.Popen(
        [sys.executable, "-m", "dask_sk", "predict", "model", "pipe"],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    # Opening the pipe waits until the command reads it.
    with open("pipe", "w") as pipe:
        if number:
            process.send_signal(number)
        else:
            process.stdout.close()
            pipe.write("a superb story\n")
    assert process.wait(120) == status


def test_read_corpus(folder):
    stars = {"input_format": "csv", "delimiter": "|", "encoding": "cp1252", "sample": 9, "seed": 3}
    columns = {"text_column": ["title", "body"], "rating_column": "stars", "keep_neutral": True}
    labels = [each.label for each in dask_sk.read_corpus("stars.txt", **stars, **columns)]
    assert sorted(labels) == sorted(["negative", "neutral", "positive"] * 3)
    columns = {"label_column": "label", "id_column": "product", "domain_column": "domain"}
    (first,) = dask_sk.read_corpus("train.csv", **columns, group_column="product", limit=1)
    assert first._fields[:5] == ("text", "label", "id", "domain", "group")
    assert first[:5] == (read_csv("train.csv")[0]["text"], "neg", "p0", "books", "p0")


def test_kernels_in_python(folder):
    options = {"kernel": "spectrum", "ngram_range": (2, 3), "normalize": False, "lowercase": False}
    counts = dask_sk.string_kernel(X=TEXTS[:5], Y=TEXTS[5:9], **options)
    expected = reference.kernel(TEXTS[:5], TEXTS[5:9], "spectrum", (2, 3), False, False)
    assert (counts.dtype, counts.tolist()) == (np.int64, expected.tolist())
    stored = dask_sk.open_kernel("store", kernel="presence", ngram_range=(5, 5), normalize=True)
    texts = [row["text"] for row in read_csv("train.csv")]
    assert stored.dtype == np.float32
    np.testing.assert_allclose(stored.compute(), reference.kernel(texts, ngrams=(5, 5)), atol=1e-7)


@pytest.mark.slow
def test_the_classifier_takes_every_parameter(tmp_path):
    options = {"weighting": "idf", "class_weight": "balanced", "calibrate": True, "seed": 1}
    options |= {"max_features": 400, "gram": "implicit", "tile_size": 20, "lowercase": False}
    model = dask_sk.StringKernelKDA("spectrum", (3, 4), "auto", tmp_path / "stores", **options)
    assert options.items() <= model.get_params().items()
    model.fit(X=TEXTS, y=LABELS, groups=np.arange(45) // 2).save(path=tmp_path / "model")
    assert model.score(TEXTS, LABELS) > 0.9
    assert (model.ngram_range_, list(model.phrases_)) == ((3, 4), model.classes_.tolist())
    loaded = dask_sk.load_model(path=tmp_path / "model")
    assert (type(loaded), loaded.alpha) == (dask_sk.StringKernelKDA, model.alpha_)
    np.testing.assert_array_equal(loaded.predict_proba(X=TEXTS), model.predict_proba(TEXTS))
    fields = loaded.explain(X=TEXTS[:1])[0]._fields
    assert fields[:5] == ("text", "label", "score", "offset", "contributions")


def test_the_precomputed_classifier_takes_every_parameter():
    kernel = reference.kernel(TEXTS)
    model = dask_sk.KernelDiscriminantAnalysis(1.0, class_weight="balanced", calibrate=True, seed=1)
    model.fit(X=kernel, y=LABELS, groups=np.arange(45) // 2)
    np.testing.assert_allclose(model.transform(kernel), kernel @ model.dual_coef_)
    assert (model.alpha_, model.predict_proba(kernel).shape) == (1.0, (45, 3))


def test_the_vectorizer_takes_every_parameter(tmp_path):
    options = {"top_n": 5, "stop_words": ["it"], "spacy_model": None, "store": tmp_path}
    vectorizer = dask_sk.SubsumptionVectorizer((1, 3), False, 0.01, 2, **options)
    texts, labels = reviews()
    fitted = vectorizer.fit_transform(X=texts, y=labels)
    assert (fitted != vectorizer.transform(X=texts)).nnz == 0
    assert fitted.shape == (60, len(vectorizer.information_gain_))
    assert "waste" in vectorizer.get_feature_names_out()
