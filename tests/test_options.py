"""A flag, a keyword and an estimator's parameter are one option, and cannot drift apart."""

import inspect
import subprocess
import sys
from dataclasses import FrozenInstanceError, replace

import pytest
from typer.main import get_command

import dask_sk
from dask_sk.cli.app import app
from dask_sk.options import checks, faces, groups
from dask_sk.options.declaring import Options, group, takes, whole

COMMANDS = get_command(app).commands
ESTIMATORS = {
    "StringKernelKDA": faces.TextClassifierParameters,
    "StringKernelSVC": faces.LinearParameters,
    "StringKernelRidgeClassifier": faces.LinearParameters,
    "StringKernelRidge": faces.RegressorParameters,
    "KernelDiscriminantAnalysis": faces.PrecomputedParameters,
    "SubsumptionVectorizer": faces.VectorizerParameters,
}


def defaults(function):
    parameters = inspect.signature(function).parameters.values()
    assert not any(each.kind is each.VAR_KEYWORD for each in parameters)
    return {each.name: each.default for each in parameters}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"demo"}))
def test_a_commands_flags_and_keywords_are_its_options(cli, name):
    function, declared = getattr(dask_sk, name), faces.of_command(name).declared()
    assert {key: one.default for key, one in declared.items()}.items() <= defaults(function).items()
    assert all(f"{key} : " in function.__doc__ for key in declared)
    assert all(each.name in {*defaults(function), "json"} for each in COMMANDS[name].params)
    assert all(each.help for each in COMMANDS[name].params)
    assert cli(name, "--help").status == 0


@pytest.mark.parametrize("name", sorted(COMMANDS))
def test_a_flags_default_means_what_the_keywords_does(name):
    kind = faces.of_command(name)
    required = {each.name: "npy" for each in COMMANDS[name].params if each.required}
    flags = {each.name: each.default for each in COMMANDS[name].params if each.default is not None}
    by_flags, by_keywords = (kind.parse(given | required) for given in (flags, {}))
    assert by_flags.as_keywords(["output"]) == by_keywords.as_keywords(["output"])


@pytest.mark.parametrize(("name", "kind"), ESTIMATORS.items())
def test_an_estimators_parameters_are_its_options(name, kind):
    estimator = getattr(dask_sk, name)
    expected = {
        k.replace("ngrams", "ngram_range"): one.default for k, one in kind.declared().items()
    }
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

    function = takes(Outer)(lambda options, first: (first, options.inner.passes))
    assert (function(0), function(first=1, passes=2)) == ((0, 7), (1, 2))
    assert str(inspect.signature(function)) == "(first, *, passes=7)"
    with pytest.raises(dask_sk.InputError, match="passes is 0"):
        function(0, passes=0)
    with pytest.raises(TypeError, match="hidden"):
        function(0, hidden=2)


def test_help_loads_nothing_heavy():
    heavy = "{'dask', 'numba', 'sklearn'}"
    code = f"import sys, dask_sk.cli.app; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
