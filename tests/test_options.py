"""A flag, a keyword and an estimator's parameter are one option, and cannot drift apart."""

import inspect
import subprocess
import sys
from dataclasses import FrozenInstanceError, replace

import pytest
from corpora import texts_and_labels
from typer.main import get_command

import dask_sk
from dask_sk.cli.app import app
from dask_sk.options import checks, commands, groups
from dask_sk.options.declaring import Options, group, whole

COMMANDS = get_command(app).commands
ESTIMATORS = {
    "StringKernelKDA": commands.KDAOptions,
    "StringKernelSVC": commands.LinearOptions,
    "StringKernelRidgeClassifier": commands.LinearOptions,
    "StringKernelRidge": commands.RegressorOptions,
    "KernelDiscriminantAnalysis": commands.PrecomputedOptions,
    "SubsumptionVectorizer": commands.VectorizerOptions,
}


def defaults(function):
    parameters = inspect.signature(function).parameters.values()
    assert not any(each.kind is each.VAR_KEYWORD for each in parameters)
    return {each.name: each.default for each in parameters}


def unset(kind):
    return {key: one.unset for key, one in kind.declared().items()}


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"demo"}))
def test_a_commands_flags_and_keywords_are_its_options(cli, name):
    function, kind = getattr(dask_sk, name), commands.of_command(name)
    parameters = inspect.signature(function).parameters.values()
    keywords = {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}
    assert keywords == unset(kind)
    assert all(f"{key} : " in function.__doc__ for key in keywords)
    assert {each.name for each in COMMANDS[name].params} == {*defaults(function), "json"}
    assert all(each.help for each in COMMANDS[name].params)
    assert cli(name, "--help").status == 0


def test_the_keywords_of_read_corpus_are_the_reading_options():
    keywords = defaults(dask_sk.read_corpus)
    del keywords["paths"]
    assert keywords == unset(groups.ReadOptions)


@pytest.mark.parametrize("name", dask_sk.__all__)
def test_an_export_is_documented_and_typed(name):
    export = getattr(dask_sk, name)
    assert export.__doc__
    if inspect.isfunction(export) or name in ESTIMATORS:
        parameters = inspect.signature(export).parameters.values()
        assert [each.name for each in parameters if each.annotation is each.empty] == []


@pytest.mark.parametrize("name", sorted(COMMANDS))
def test_a_flags_default_means_what_the_keywords_does(name):
    kind = commands.of_command(name)
    required = {each.name: "npy" for each in COMMANDS[name].params if each.required}
    flags = {each.name: each.default for each in COMMANDS[name].params if each.default is not None}
    by_flags, by_keywords = (kind.parse(given | required) for given in (flags, {}))
    assert by_flags.as_keywords(["output"]) == by_keywords.as_keywords(["output"])


@pytest.mark.parametrize(("name", "kind"), ESTIMATORS.items())
def test_an_estimators_parameters_are_its_options(name, kind):
    estimator = getattr(dask_sk, name)
    expected = {key.replace("ngrams", "ngram_range"): each for key, each in unset(kind).items()}
    assert defaults(estimator) == estimator().get_params() == expected
    assert all(f"{key} : " in estimator.__doc__ for key in expected)
    with pytest.raises(TypeError, match="colour"):
        estimator(colour="red")


def test_a_subclass_of_an_estimator_keeps_its_own_parameters():
    class Short(dask_sk.StringKernelKDA):
        def __init__(self, alpha=1.0):
            super().__init__(ngram_range=(2, 3), alpha=alpha)

    fitted = Short().fit(["superb", "awful"], [1, 0])
    assert (fitted.get_params(), fitted.ngram_range_) == ({"alpha": 1.0}, (2, 3))


def test_a_group_is_frozen_checked_and_stays_the_same_when_checked_again():
    given = {
        "kernel": "Spectrum, presence",
        "ngrams": "3–4",
        "alpha": "AUTO",
        "class_weight": "none",
    }
    given |= {"memory_limit": "2GB", "delimiter": "tab", "text_column": ("a", "b")}
    for kind in (
        groups.KernelOptions,
        groups.LearningOptions,
        groups.ClusterOptions,
        groups.ReadOptions,
    ):
        options = kind.parse(given)
        assert replace(options) == kind.parse(options.as_keywords()) == options
    kernel = groups.KernelOptions.parse(given)
    assert (kernel.kernels, kernel.ngrams) == (("spectrum", "presence"), (3, 4))
    with pytest.raises(FrozenInstanceError):
        kernel.ngrams = (1, 2)
    with pytest.raises(dask_sk.InputError, match=f"within 1-{checks.MAX_N}"):
        replace(kernel, ngrams=0)


def test_a_new_option_in_a_group_becomes_a_checked_keyword():
    class Inner(Options):
        passes: int = whole(7, "The most passes.")
        hidden: int = whole(1, "Not offered.")

    class Outer(Options):
        inner: Inner = group(Inner, without=["hidden"])

    assert list(Outer.declared()) == ["passes"]
    assert Outer.parse({"passes": 2, "hidden": 5}).inner == Inner(passes=2)
    with pytest.raises(dask_sk.InputError, match="passes is 0"):
        Outer.parse({"passes": 0})


@pytest.mark.parametrize("keywords", [{"calibrate": "no"}, {"lowercase": "false"}, {"fold": 2}])
def test_a_switch_takes_only_true_or_false(reviews, keywords):
    message = f"{next(iter(keywords))} is .* must be True or False"
    with pytest.raises(dask_sk.InputError, match=message):
        dask_sk.StringKernelKDA(**keywords).fit(["superb", "awful"], [1, 0])
    with pytest.raises(dask_sk.InputError, match=message):
        dask_sk.evaluate(reviews, **keywords)


def test_auto_keeps_what_is_given_though_it_equals_the_default(cli, reviews, tmp_path):
    given = {"ngrams": "5-8", "weighting": "none", "alpha": 0.2}
    flags = [word for name, value in given.items() for word in (f"--{name}", value)]
    trained = cli("train", reviews, "--model", tmp_path / "model", "--auto", *flags, "--json").json
    assert {name: trained[name] for name in given} == given
    texts, labels = texts_and_labels(60)
    assert dask_sk.StringKernelSVC(ngram_range=(5, 8), auto=True).fit(
        texts, labels
    ).ngram_range_ == (5, 8)
    assert dask_sk.StringKernelSVC(auto=True).fit(texts, labels).ngram_range_ != (5, 8)


def test_help_loads_nothing_heavy():
    heavy = "{'dask', 'numba', 'sklearn'}"
    code = f"import sys, dask_sk.cli.app; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
