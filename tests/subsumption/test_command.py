"""dask-sk subsume, from the command line and from Python."""

import json
import shlex
import shutil
import tracemalloc
from html import unescape

import numpy as np
import pytest
from corpora import make_reviews, read_csv, write_csv
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from subsumption import reference, samples

import dask_sk
from dask_sk.subsumption import counting, parser

TEXTS, LABELS = samples.reviews()


@pytest.fixture
def corpus(tmp_path):
    return write_csv(tmp_path / "films.csv", list(zip(TEXTS, LABELS, strict=True)))


@pytest.fixture
def subsume(cli, tmp_path):
    return lambda *words: cli("subsume", *words, "--output", tmp_path / "out")


@pytest.mark.slow
@pytest.mark.parametrize("patterns", [False, True])
def test_partitions_give_the_features_of_the_whole(
    request, monkeypatch, tmp_path, corpus, patterns
):
    options = {"min_df": 2, "delta": 0, "patterns": patterns}
    options |= {"spacy_model": request.getfixturevalue("spacy_model")} if patterns else {}
    job = {"output": tmp_path / "out", "store": tmp_path / "store", "ngrams": "1-3", **options}
    whole = dask_sk.subsume(corpus, **job)
    monkeypatch.setattr(counting, "PARTITION_DOCUMENTS", 7)
    parted = dask_sk.subsume(corpus, **job)
    assert (parted["phrases"], parted["types"]) == (whole["phrases"], whole["types"])
    in_memory = dask_sk.SubsumptionVectorizer((1, 3), **options).fit(TEXTS, LABELS)
    gains = dict(zip(in_memory.get_feature_names_out(), in_memory.information_gain_, strict=True))
    assert len(gains) == parted["features_kept"]
    assert {(one["specific"], one["gain"]) for one in parted["phrases"]} <= gains.items()
    assert parted["phrases"]
    assert not list(job["store"].glob(".*"))


@pytest.mark.slow
def test_the_client_never_holds_the_corpus(monkeypatch, tmp_path):
    monkeypatch.setattr(counting, "PARTITION_CHARACTERS", 100_000)
    rows, peaks = [(text * 40, label) for text, label, _ in make_reviews(3000)], []
    for count in (30, 600, 3000):
        corpus = write_csv(tmp_path / "long.csv", rows[:count])
        tracemalloc.start()
        dask_sk.subsume(corpus, output=tmp_path / "out", patterns=False)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < corpus.stat().st_size


def test_a_rerun_leaves_only_its_own_files_and_the_user_s(subsume, corpus, tmp_path):
    assert subsume(corpus, "--no-patterns", "--study").status == 0
    (tmp_path / "out/notes.tex").write_text("mine")
    assert subsume(corpus, "--no-patterns").status == 0
    names = {file.name for file in (tmp_path / "out").iterdir()}
    assert names == {"notes.tex", "phrases.csv", "report.html", "results.json"}


def test_status_and_verify_see_a_store_of_parses(subsume, cli, corpus, tmp_path, spacy_model):
    store = tmp_path / "store"
    assert subsume(corpus, "--store", store).status == 0
    status = cli("status", store, "--json").json
    assert (status["parses"], status["complete"]) == ({parser.model_key(spacy_model): 1}, True)
    assert "Partitions parsed by en_core_web_sm" in cli("status", store).out
    assert dask_sk.verify(store)["arrays"] == 2
    chunk = next(store.glob("parses/*/*/c.0.0"))
    chunk.write_bytes(b"damage")
    assert cli("verify", store).status == 1
    shutil.rmtree(chunk.parent)
    assert not dask_sk.status(store)["complete"]
    assert len(dask_sk.verify(store)["missing"]) == 1


@pytest.mark.parametrize("class_count", [2, 3])
def test_the_ranking_follows_from_the_definitions(tmp_path, class_count):
    rows = [(text[:-1], label) for text, label, _ in make_reviews(90, class_count)]
    labels, found = [label for _, label in rows], [reference.ngrams(t, 1, 2) for t, _ in rows]
    present = {feature: [feature in own for own in found] for feature in set().union(*found)}
    gains = {f: reference.gain(has, labels) for f, has in present.items() if sum(has) >= 3}
    alive = reference.surviving(gains, 0.01)

    result = dask_sk.subsume(
        write_csv(tmp_path / "in.csv", rows),
        output=tmp_path / "out",
        patterns=False,
        delta=0.01,
        min_df=3,
        stop_words="none",
    )
    assert (result["features"], result["features_kept"]) == (len(gains), len(alive))
    expected = {" ".join(words) for node, words in alive if node == "2Gram"}
    assert {one["specific"] for one in result["phrases"]} == expected != set()
    for one in result["phrases"]:
        words = tuple(one["specific"].split())
        holders = [y for y, has in zip(labels, present["2Gram", words], strict=True) if has]
        assert one["gain"] == pytest.approx(gains["2Gram", words])
        assert one["general_gain"] == pytest.approx(max(gains["1Gram", (w,)] for w in words))
        assert one["general_gain"] == pytest.approx(gains["1Gram", (one["general"],)])
        assert one["documents"] == len(holders)
        assert one["label_documents"] == holders.count(one["label"])
        assert one["label_documents"] == max(map(holders.count, holders))
        assert one["example"]["match"].lower() == one["specific"]
        assert ("".join(one["example"].values()), one["label"]) in rows
    leads = [round(one["gain"] - one["general_gain"], 9) for one in result["phrases"]]
    assert leads == sorted(leads, reverse=True)


def test_the_terminal_the_table_and_the_page_show_the_phrases(subsume, corpus, tmp_path):
    ran = subsume(corpus, "--no-patterns")
    assert ran.status == 0, ran.err
    row = next(r for r in read_csv(tmp_path / "out/phrases.csv") if r["specific"] == "not funny")
    assert (row["label"], row["example"]) == ("neg", "It is not funny.")
    line = next(line for line in ran.out.splitlines() if line.startswith("not funny"))
    assert line.endswith(f"{float(row['general_gain']):.4f}")
    assert "It is not funny." in line
    assert "It is <mark>not funny</mark>." in (tmp_path / "out/report.html").read_text()


def test_the_page_gives_a_command_that_repeats_the_run(cli, subsume, corpus, tmp_path, monkeypatch):
    first = subsume(corpus, "--no-patterns", "--ngrams", "1-3", "--top-n", 9, "--json").json
    assert first == {**json.loads((tmp_path / "out/results.json").read_text()), "warnings": []}
    page = (tmp_path / "out/report.html").read_text()
    monkeypatch.chdir(tmp_path)
    again = cli(*shlex.split(unescape(page.split("<pre>")[1].split("</pre>")[0]))[1:], "--json")
    assert (again.json["settings"], again.json["phrases"]) == (first["settings"], first["phrases"])


def test_text_stays_text(subsume, tmp_path):
    texts = [f"=1+1 <script>x</script> \x1b[2J {text.replace('.', ',')}" for text in TEXTS]
    labels = [{"neg": "@neg", "pos": "<b>pos"}[label] for label in LABELS]
    ran = subsume(
        write_csv(tmp_path / "in.csv", list(zip(texts, labels, strict=True))), "--no-patterns"
    )
    row = next(r for r in read_csv(tmp_path / "out/phrases.csv") if r["specific"] == "not funny")
    assert (row["label"], row["example"][:5]) == ("'@neg", "'=1+1")
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;script&gt;" in page
    assert not any(markup in page for markup in ("<script", "<b>"))
    assert "\x1b" not in ran.out


def test_a_corpus_without_phrases_still_has_a_report(subsume, corpus, tmp_path):
    ran = subsume(corpus, "--no-patterns", "--ngrams", "1")
    assert "bits: 0." in ran.out
    assert read_csv(tmp_path / "out/phrases.csv") == []


@pytest.mark.slow
def test_the_study_uses_one_set_of_folds_for_both_methods(subsume, cli, tmp_path):
    rows = make_reviews(120, noise=0.6)
    path, options = write_csv(tmp_path / "in.csv", rows), ("--seed", 4, "--folds", 4, "--json")
    study = subsume(path, "--no-patterns", "--study", *options).json["study"]

    folds = cli("evaluate", path, "--preset", "paper", *options).json["folds"]
    by_kernel = [fold["accuracy"] for fold in folds]
    assert study["string_kernel"]["fold_accuracies"] == pytest.approx(by_kernel)
    texts, labels, _ = zip(*rows, strict=True)
    pipeline = make_pipeline(dask_sk.SubsumptionVectorizer(), reference.ScaledSVM())
    folds = StratifiedKFold(4, shuffle=True, random_state=4)
    last = study["feature_sets"][-1]
    assert (last["feature_set"], last["delta"]) == ("1+2Gram", 0.002)
    by_svm = cross_val_score(pipeline, np.array(texts), labels, cv=folds)
    assert last["fold_accuracies"] == pytest.approx(by_svm)

    table = read_csv(tmp_path / "out/results.csv")
    assert len(table) == 2 * 4 + 2 * 10 + 1
    assert float(table[-1]["accuracy"]) == pytest.approx(np.mean(by_kernel))
    assert f"& {100 * last['accuracy']:.1f} " in (tmp_path / "out/accuracy.tex").read_text()
    assert "data:image/svg+xml" in (tmp_path / "out/report.html").read_text()


@pytest.mark.slow
def test_a_second_run_parses_nothing(subsume, cli, corpus, tmp_path, spacy_model, parsed_texts):
    options = (corpus, "--store", tmp_path / "store", "--json")
    first, second = subsume(*options).json, subsume(*options, "--study").json
    assert first["documents_parsed"] == len(parsed_texts) == len(set(TEXTS))
    assert (second["documents_parsed"], second["phrases"]) == (0, first["phrases"])
    assert "<subj> ActVP Dobj" in {one["type"] for one in first["types"]}
    assert second["study"]["selection"][0]["feature_set"] == "1+2+EP"
    assert cli("verify", tmp_path / "store", "--json").json["ok"]


def test_without_a_model_it_uses_ngrams_and_says_so(subsume, corpus, monkeypatch):
    monkeypatch.delenv(parser.MODEL_VARIABLE, raising=False)
    monkeypatch.setattr(parser, "DEFAULT_MODEL", "en_absent")
    result = subsume(corpus, "--json").json
    assert [one["type"] for one in result["types"]] == ["1Gram", "2Gram"]
    assert "python -m spacy download" in result["warnings"][0]
    asked = subsume(corpus, "--patterns")
    assert (asked.status, "Install" in asked.err) == (2, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--ngrams 1-5", "within 1-4"),
        ("--delta -1", "delta is -1"),
        ("--delta nan", "delta is nan"),
        ("--min-df 0", "min_df is 0"),
        ("--min-df 61", "only 60 documents"),
        ("--top-n 0", "top_n is 0"),
        ("--stop-words french", "default, sklearn, spacy, none"),
        ("--spacy-model absent", "does not go with --no-patterns"),
        ("--study --folds 31", "Lower --folds"),
        ("--study --folds 2 --group-column label", "only one class to train on"),
        ("--label-column stars", "stars"),
        ("--limit 1", "only one class"),
    ],
)
def test_a_mistake_is_refused_and_nothing_is_written(subsume, corpus, tmp_path, options, message):
    ran = subsume(corpus, "--no-patterns", *options.split())
    assert (ran.status, message in ran.err) == (2, True), ran.err
    assert not (tmp_path / "out").exists()


def test_a_wrong_store_is_refused_before_parsing(
    subsume, cli, corpus, reviews, tmp_path, spacy_model, parsed_texts
):
    assert cli("kernel", reviews, "--store", tmp_path / "store").status == 0
    another = subsume(corpus, "--study", "--store", tmp_path / "store")
    assert (another.status, "another corpus" in another.err) == (2, True), another.err
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/todo.txt").touch()
    assert "is not a store" in subsume(corpus, "--store", tmp_path / "notes").err
    assert not parsed_texts
