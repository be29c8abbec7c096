"""An evaluation's figures and settings in words, for the terminal and the page alike."""

from collections.abc import Mapping
from statistics import stdev
from typing import Any

from dask_sk.messages import counted, show_number
from dask_sk.results import Comparison, Settings

# In the order in which they are shown. A result's first is its headline.
MEASURES = {
    "accuracy": "Accuracy",
    "micro_f1": "Micro-F1",
    "rmse": "RMSE",
    "macro_f1": "Macro-F1",
    "exact_match": "Documents with every label right",
    "mae": "Mean absolute error",
    "pearson": "Pearson's correlation",
    "qwk": "Quadratic weighted kappa",
    "majority_baseline": "Majority-class baseline",
    "mean_baseline": "RMSE of the training mean",
    "calibration_error": "Expected calibration error",
}
_SHARES = ("accuracy", "exact_match", "majority_baseline")
_ERRORS = ("rmse", "mae", "mean_baseline")
_TESTS = {"mcnemar": "McNemar's exact test", "z": "a paired z-test"}
_LEVEL = 0.05


def figure(name: str, value: float) -> str:
    if name in _ERRORS:
        return show_number(value)
    return f"{value:.2%}" if name in _SHARES else f"{value:.4f}"


def headline_of(result: Mapping[str, Any]) -> str:
    return next(name for name in MEASURES if name in result)


def headline(result: Mapping[str, Any]) -> str:
    name = headline_of(result)
    return f"{MEASURES[name]}: {figure(name, result[name])}"


def interval(result: Mapping[str, Any]) -> str:
    low, high = (figure(headline_of(result), end) for end in result["interval"])
    return f"95% interval: {low} to {high}"


def other_measures(result: Mapping[str, Any]) -> dict[str, str]:
    first, *others = (name for name in MEASURES if name in result)
    shown = {MEASURES[name]: figure(name, result[name]) for name in others}
    if (new := result.get("without_repeats")) is not None:
        shown[f"{MEASURES[first]} on the texts that training lacks"] = figure(first, new)
    if (before := result.get(f"{first}_before_pruning")) is not None:
        sizes = f"{result['features_before_pruning']:,} n-grams to {result['features']:,}"
        shown[f"{MEASURES[first]} before pruning from {sizes}"] = figure(first, before)
    return shown


def how_tested(result: Mapping[str, Any]) -> str:
    if "model" in result:
        return f"{result['model']}, tested on {counted(result['test_documents'], 'document')}."
    how = f"tested on {counted(result['test_documents'], 'other')}"
    if "folds" in result:
        name = headline_of(result)
        spread = figure(name, stdev(fold[name] for fold in result["folds"]))
        how = f"in {len(result['folds'])} folds (standard deviation {spread})"
    return f"{counted(result['documents'], 'document')}, {how}."


def settings(result: Any) -> str:
    """A result's `Settings`, or a plan's."""
    rule = "" if result["rule"] == "nearest" else f", by {result['rule']}"
    alpha = result["alpha"] if result["alpha"] == "auto" else f"{result['alpha']:g}"
    line = (
        f"Kernel: {', '.join(_of_kernel(result))}. "
        f"Learner: {result['learner']}{rule}{', with probabilities' * result['calibrated']}. "
        f"Alpha: {alpha}."
    )
    if "embed" in result:
        line += f" Encoder: {result['embed']}, with a share of {result['embed_share']:g}."
    return line


def _of_kernel(result: Settings) -> list[str]:
    """The kernel, and whatever it has that the paper's has not."""
    parts = {
        f"{result['weighting']} weighting": result["weighting"] != "none",
        f"min-df {result['min_df']}": result["min_df"] > 1,
        f"min-weight {result['min_weight']:g}": result["min_weight"] > 0,
        "folded": result["fold"],
        "letter case kept": not result["fold"] and not result["lowercase"],
        "padded": result["pad"],
    }
    return [result["kernel"], f"n = {result['ngrams']}", *filter(parts.get, parts)]


def verdict(comparison: Comparison) -> list[str]:
    """The second model against the first, in three sentences."""
    name, p, value = comparison["measure"], comparison["p_value"], comparison["difference"]
    by, low, high = (
        f"{100 * x:+.2f}" if name in _SHARES else "+" * (x >= 0) + figure(name, x)
        for x in (value, *comparison["interval"])
    )
    is_better = (value < 0) == (name in _ERRORS)
    found = f"The second is {'better' if is_better else 'worse'}"
    return [
        f"{MEASURES[name]} of the second less the first: {by}{' points' * (name in _SHARES)} "
        f"(95% interval: {low} to {high}).",
        f"{found if p < _LEVEL else 'This test cannot tell them apart'}: "
        f"{'p < 0.0001' if p < 1e-4 else f'p = {p:.2g}'} by {_TESTS[comparison['test']]}.",
        f"{counted(len(comparison['changed']), 'answer')} changed: "
        f"{comparison['fixed']:,} to right, and {comparison['broken']:,} to wrong.",
    ]
