"""Results are as their types say, since the manual's page of keys is made from those."""

import inspect
import types
from typing import Any, get_args, get_origin, get_type_hints, is_typeddict

import pytest

import dask_sk

pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


def faults(value, kind, path=""):
    origin, inner = get_origin(kind) or kind, get_args(kind)
    if origin is types.UnionType:
        return min((faults(value, each, path) for each in inner), key=len)
    if is_typeddict(kind):
        hints = get_type_hints(kind)
        odd = (value.keys() - hints.keys()) | (kind.__required_keys__ - value.keys())
        parts = [(value[key], hints[key], f"{path}.{key}") for key in value if key in hints]
        return [f"{path}.{key}" for key in odd] + [f for part in parts for f in faults(*part)]
    if kind is not Any and not isinstance(value, (int, float) if kind is float else origin):
        return [path]
    items = [] if not inner else value.values() if origin is dict else value
    return [fault for each in items for fault in faults(each, inner[-1], f"{path}[]")]


def check(name, *arguments, **keywords):
    function = getattr(dask_sk, name)
    kind = inspect.signature(function).return_annotation
    assert faults(function(*arguments, **keywords), kind, name) == []


def test_those_of_models(reviews, ratings, tagged, monkeypatch):
    monkeypatch.chdir(reviews.parent)
    check("train", reviews, model="a", max_size="40kB", calibrate=True, limit=60)
    check("train", reviews, model="b", learner="ridge", limit=60)
    check("predict", "a", reviews, output="out.csv")
    check("explain", "a", reviews, limit=2)
    check("suggest", "a", ratings, count=3, output="next.csv")
    check("evaluate", reviews, model=["a", "b"], predictions="out.csv")
    check("evaluate", ratings, folds=2, task="regress", label_column="stars")
    several = {"task": "multilabel", "label_column": "tags", "label_separator": ";"}
    check("evaluate", tagged, test=tagged, max_features=50, **several)
    check("status", "a")
    check("verify", "a")


def test_those_of_searches(reviews, monkeypatch):
    monkeypatch.chdir(reviews.parent)
    check("similar", reviews, output="out.csv", limit=40)
    check("similar", reviews, against=reviews, top=2, output="out.csv", limit=40)
    check("similar", reviews, deduplicate=True, output="out.csv", limit=40)


def test_those_of_stores_and_studies(reviews, monkeypatch):
    monkeypatch.chdir(reviews.parent)
    check("plan", reviews)
    check("kernel", reviews, store="store", limit=40)
    check("export", "store", format="libsvm", output="out.svm")
    check("status", "store")
    check("verify", "store")
    check("study", reviews, output="study", kernel="presence", folds=2, limit=40)
    check("subsume", reviews, output="phrases", patterns=False, study=True, delta=0, limit=90)
