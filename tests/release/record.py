"""Record the files that a release writes. Run it with that release, and `tests`, on PYTHONPATH.

    python tests/release/record.py stores tests/fixtures/format-1
    python tests/release/record.py format_2 tests/fixtures/format-2
    python tests/release/record.py format_3 tests/fixtures/format-3
    python tests/release/record.py sparse tests/fixtures/sparse
    python tests/release/record.py encoded tests/fixtures/encoded
    python tests/release/record.py pickles tests/fixtures/pickles-1

Never record over an earlier release's files.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import joblib
from corpora import make_intents, make_ratings, make_tagged, texts_and_labels
from encoders import write_encoder
from subsumption.samples import reviews

import dask_sk
from dask_sk.inference.files import MODEL_VERSION

NEW = ["A superb story, and very funny.", "We hated the dreadful ending. 漢字", ""]
INTENTS = make_intents(50, 40)[0][-3:]


def answers(estimator):
    """What a fitted estimator says of new documents."""
    new = NEW
    if isinstance(estimator, dask_sk.KernelDiscriminantAnalysis):
        new = dask_sk.string_kernel(NEW, texts_and_labels(15, 3)[0])
    methods = ("predict", "decision_function", "predict_proba", "transform")
    said = {name: getattr(estimator, name)(new) for name in methods if hasattr(estimator, name)}
    said |= {name: value for name, value in vars(estimator).items() if name.endswith("_")}
    said["params"] = estimator.get_params()
    if hasattr(estimator, "get_feature_names_out"):
        said["features"] = estimator.get_feature_names_out()
    if hasattr(estimator, "explain"):
        said["explain"] = [one._asdict() for one in estimator.explain(NEW[:1])]
    dense = {k: v.toarray() if hasattr(v, "toarray") else v for k, v in said.items()}
    return json.loads(json.dumps(dense, default=lambda array: array.tolist()))


def write_lines(file, members):
    """A JSON object with a member on each line."""
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in members.items())
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def stores(output):
    """A store with an append and one with parses, from the folder's corpus.json and more.json."""
    kernel = {"kernel": "presence", "ngrams": 3, "tile_size": 12}
    dask_sk.kernel(output / "corpus.json", store=output / "appended-store", **kernel)
    dask_sk.kernel(output / "more.json", store=output / "appended-store", append=True)
    dask_sk.kernel(output / "corpus.json", store=output / "parsed-store", **kernel)
    with tempfile.TemporaryDirectory() as report:
        options = {"store": output / "parsed-store", "patterns": True, "min_df": 1}
        dask_sk.subsume(output / "corpus.json", output=report, **options)
    for lock in output.glob("*/.lock"):
        lock.unlink()


def later_estimators():
    (texts, tags), (rated, stars), short = make_tagged(15), make_ratings(12), {"ngram_range": 3}
    marks = [[tag in each for tag in ("books", "neg", "pos")] for each in tags]
    small = dask_sk.StringKernelRidgeClassifier(weighting="idf", max_size="10kB", **short)
    return {
        "svm-labels": dask_sk.StringKernelSVC(calibrate=True, **short).fit(texts, marks),
        "small-ridge": small.fit(*texts_and_labels(60, 3)),
        "regressor": dask_sk.StringKernelRidge(**short).fit(rated, stars),
    }


def format_2(output):
    """A store with an index, from the folder's corpus.json, and models that need format 2."""
    with tempfile.TemporaryDirectory() as model:
        options = {"store": output / "store", "gram": "implicit", "ngrams": (3, 4)}
        dask_sk.train(output / "corpus.json", model=model, **options)
    shutil.rmtree(output / "store/work")
    (output / "store/.lock").unlink()
    estimators = later_estimators()
    for name, estimator in estimators.items():
        estimator.save(output / name)
    said = {name: answers(dask_sk.load_model(output / name)) for name in estimators}
    write_lines(output / "answers.json", said)
    fused = dask_sk.StringKernelRidge(ngram_range=3, embed_share=0.5)
    fused.fit(["superb", "awful"], [5, 1], vectors=[[1, 0], [0, 1]]).save(output / "fused")


def format_3(output):
    """A store with tries, from the folder's corpus.json, and its model, both with the defaults."""
    dask_sk.train(output / "corpus.json", model=output / "model", store=output / "store", min_df=2)
    shutil.rmtree(output / "store/work", ignore_errors=True)
    write_lines(output / "answers.json", answers(dask_sk.load_model(output / "model")))


def sparse(output):
    """A model of format 6 with sparse weights, and its estimator's pickle."""
    options = {"ngram_range": 5, "max_features": 60, "calibrate": False}
    model = dask_sk.StringKernelSVC(**options).fit(*make_intents(3000, 40))
    model.save(output / "model")
    joblib.dump(model, output / "model.joblib")
    write_lines(output / "answers.json", {"scores": model.decision_function(INTENTS).tolist()})


def encoded(output):
    """A calibrated model with an encoder, in this release's format. The folder is its hub."""
    if not (output / "encoder").exists():
        prompts = {"prompts": {"query": "the "}, "default_prompt_name": "query"}
        settings = {"config_sentence_transformers.json": prompts}
        write_encoder(output / "encoder", weights="model.onnx.data", settings=settings)
    model = dask_sk.StringKernelSVC(ngram_range=3, calibrate=True, embed_share=0.5)
    model.set_params(embed="some/words", **dict.fromkeys({"embed_pooling"} & {*vars(model)}, "max"))
    with mock.patch("huggingface_hub.snapshot_download", return_value=str(output / "encoder")):
        model.fit(*texts_and_labels(15)).save(folder := output / f"format-{MODEL_VERSION}")
        write_lines(output / f"answers-{MODEL_VERSION}.json", answers(dask_sk.load_model(folder)))


def pickles(output):
    texts, labels = texts_and_labels(15, 3)
    tuned = {"weighting": "nb", "class_weight": "balanced", "calibrate": True, "max_features": 200}
    precomputed = dask_sk.KernelDiscriminantAnalysis(calibrate=True)
    estimators = {
        "kda": dask_sk.StringKernelKDA(ngram_range=(3, 4)).fit(*texts_and_labels(12)),
        "tuned-kda": dask_sk.StringKernelKDA("intersection", 3, "auto", **tuned).fit(texts, labels),
        "precomputed": precomputed.fit(dask_sk.string_kernel(texts), labels),
        **later_estimators(),
        "vectorizer": dask_sk.SubsumptionVectorizer().fit(*reviews(20)),
        "pattern-vectorizer": dask_sk.SubsumptionVectorizer(1, True, None).fit(*reviews(20)),
    }
    for name, estimator in estimators.items():
        joblib.dump(estimator, output / f"{name}.joblib")
    joblib.dump(dask_sk.StringKernelKDA("spectrum", alpha=2), output / "unfitted.joblib")
    write_lines(output / "answers.json", {name: answers(each) for name, each in estimators.items()})


if __name__ == "__main__":
    part, folder = sys.argv[1], Path(sys.argv[2]).resolve()
    folder.mkdir(exist_ok=True)
    parts = stores, format_2, format_3, sparse, encoded, pickles
    {each.__name__: each for each in parts}[part](folder)
