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
        kind = "words" if "word_length" in result else "n-grams"
        cut = f"{result['features_before_pruning']:,} {kind} to {result['features']:,}"
        shown[f"{MEASURES[first]} before pruning from {cut}"] = figure(first, before)
    return shown | leniencies(result)


def leniencies(result: Mapping[str, Any]) -> dict[str, str]:
    """The accuracy where a model may give several answers, or none."""
    tops = result.get("top_k_accuracy", {})
    shown = {f"Top-{k} accuracy": f"{share:.2%}" for k, share in tops.items()}
    if "coverage" in result:
        least = result["min_probability"]
        shown[f"Coverage at a probability of {least:g} or more"] = f"{result['coverage']:.2%}"
    if (right := result.get("selective_accuracy")) is not None:
        shown["Accuracy on the documents answered"] = f"{right:.2%}"
    return shown


def near_duplicates(result: Mapping[str, Any]) -> list[str]:
    """How many documents have one and what that does to the headline, if they were sought."""
    if not (near := result.get("near_duplicates")):
        return []
    name, tested = near["measure"], result["test_documents"]
    count = near.get("kept_together", near["documents"])
    have = (
        f"{count:,} of {counted(tested, 'test document')} ({count / tested:.1%}) "
        f"{'has' if count == 1 else 'have'} a near-duplicate"
    )
    at = f"at a similarity of {near['threshold']:g} or more"
    if "kept_together" in near:
        kept = f"Each group of them, of up to {near['largest_group']:,}, was kept in one fold."
        return [f"{have}, {at}.", *[kept] * bool(count)]
    said = [f"{have} in {'another fold' if 'folds' in result else 'training'}, {at}."]
    if "among" in near and "without" in near:
        ends = (near["among"], near["without"], *near["interval"])
        among, without, low, high = (figure(name, each) for each in ends)
        said.append(
            f"{MEASURES[name]} is {among} on them, and {without} without them (95% interval: "
            f"{low} to {high})."
        )
    if count and "folds" in result:
        said.append(f"--near-duplicates {near['threshold']:g} keeps them in one fold.")
    return said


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
    return [result["kernel"], sizes(result), *filter(parts.get, parts)]


def sizes(result: Mapping[str, Any]) -> str:
    """The n-grams' range, or a gapped kernel's parameters."""
    if "word_length" not in result:
        return f"n = {result['ngrams']}"
    strands = "one strand" if result["single_strand"] else "both strands"
    return "l = {word_length}, k = {informative}, d = {mismatches}, ".format(**result) + strands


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
