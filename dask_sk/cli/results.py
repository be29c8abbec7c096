"""Each command's result, as people read it."""

import sys
from collections.abc import Mapping
from statistics import stdev
from typing import Any

from rich.text import Text

from dask_sk import results
from dask_sk.cli.terminal import print_table, say
from dask_sk.reports.tables import Table
from dask_sk.showing import printable
from dask_sk.units import show_bytes, show_seconds

_MOST_IN_CONFUSION = 20
_MOST_LISTED = 20
# In the order in which they are shown. A result's first is its headline.
_MEASURES = {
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
_SHARES, _ERRORS = (
    ("accuracy", "exact_match", "majority_baseline"),
    ("rmse", "mae", "mean_baseline"),
)


def _say_work(work: Mapping[str, Any]) -> None:
    for pieces in (key.removesuffix("_reused") for key in work if key.endswith("_reused")):
        computed, reused = work[f"{pieces}_computed"], work[f"{pieces}_reused"]
        say(f"{pieces.capitalize()}: {computed:,} computed, {reused:,} reused.")


def _say_settings(result: results.Solved) -> None:
    weighting = "" if result["weighting"] == "none" else f", {result['weighting']} weighting"
    say(
        f"Kernel: {result['kernel']}, n = {result['ngrams']}{weighting}. "
        f"Learner: {result['learner']}. Alpha: {result['alpha']:g}. "
        f"Solver passes: {result['passes']:,}."
    )
    if "embed" in result:
        say(f"Encoder: {result['embed']}, with a share of {result['embed_share']:g}.")
    _say_work(result)
    if "auto_options" in result:
        say(f"To repeat this choice, replace --auto with: {result['auto_options']}")


def _figure(name: str, value: float) -> str:
    return (
        f"{value:.2%}" if name in _SHARES else f"{value:.4g}" if name in _ERRORS else f"{value:.4f}"
    )


def show_kernel(result: results.KernelResult) -> None:
    rows, columns = result["shape"]
    say(f"Stored {', '.join(result['kernels'])} ({rows:,} x {columns:,}) in {result['store']}")
    _say_work(result)


def show_training(result: results.TrainResult) -> None:
    features, before = result["features"], result["features_before_pruning"]
    pruned = f" of {before:,}" if features < before else ""
    say(f"Trained on {result['documents']:,} documents, with {features:,}{pruned} n-grams.")
    _say_settings(result)
    if cost := result.get("shrinking"):
        name = cost["measure"]
        say(
            f"{_MEASURES[name]} on {cost['documents']:,} held-out training documents: "
            f"{_figure(name, cost['before'])} whole, "
            f"and {_figure(name, cost['after'])} at this size."
        )
    say(f"Model: {result['model']} ({show_bytes(result['model_bytes'])})")


def show_evaluation(result: results.EvaluateResult) -> None:
    figures: Mapping[str, Any] = result
    headline, *others = (name for name in _MEASURES if name in result)
    if "credit" in result:
        say(result["credit"])
    how = f"tested on {result['test_documents']:,} others"
    if "folds" in result:
        spread = _figure(headline, stdev(fold[headline] for fold in figures["folds"]))
        how = f"in {len(result['folds'])} folds (standard deviation {spread})"
    say(f"{result['documents']:,} documents, {how}.")
    _say_settings(result)
    _print_details(result)
    say()
    say(Text(f"{_MEASURES[headline]}: {_figure(headline, figures[headline])}", "bold"))
    for name in others:
        say(f"{_MEASURES[name]}: {_figure(name, figures[name])}")
    if (before := figures.get(f"{headline}_before_pruning")) is not None:
        say(
            f"{_MEASURES[headline]} before pruning from {result['features_before_pruning']:,} "
            f"n-grams to {result['features']:,}: {_figure(headline, before)}"
        )
    if "plot" in result:
        say(f"Plot: {result['plot']}")


def _print_details(result: results.EvaluateResult) -> None:
    if "grid" in result:
        from dask_sk.reports.plot import grid_table

        print_table(grid_table(result["grid"]))
        return
    classes = result["classes"]
    rows = [
        [
            name,
            *(f"{x:.3f}" for x in (one["precision"], one["recall"], one["f1"])),
            f"{one['support']:,}",
        ]
        for name, one in classes.items()
    ]
    print_table(Table("By class", ["class", "precision", "recall", "F1", "documents"], rows))
    if "confusion" in result and len(classes) > _MOST_IN_CONFUSION:
        say("The confusion matrix is too wide to show. --json gives it.")
    elif "confusion" in result:
        pairs = zip(classes, result["confusion"], strict=True)
        rows = [[name, *(f"{count:,}" for count in row)] for name, row in pairs]
        print_table(Table("Confusion matrix", ["true \\ predicted", *classes], rows))


def show_prediction(result: results.PredictResult) -> None:
    if result["output"] != "-":
        counts = [f"{name} {count:,}" for name, count in result["predicted"].items()]
        counts += [f"no label {result['without_label']:,}"] * bool(result["without_label"])
        by_label = f" ({', '.join(counts)})" if counts else ""
        say(f"Wrote {result['documents']:,} predictions{by_label} to {result['output']}")


def show_export(result: results.ExportResult) -> None:
    rows, columns = result["shape"]
    values = "normalised" if result["normalize"] else "raw counts"
    line = f"Wrote {result['kernel']} {result['ngrams']} ({rows:,} x {columns:,}, {values})"
    if result["output"] == "-":
        print(f"{line}.", file=sys.stderr)
    else:
        say(f"{line} to {result['output']}")


def show_plan(result: results.PlanResult) -> None:
    say(
        f"{result['documents']:,} documents in {result['partitions']:,} partitions of up to "
        f"{result['tile_size']:,}. Workers: {result['workers']}, of "
        f"{show_bytes(result['memory_limit'])} each."
    )
    lines: dict[str, tuple[str, Any]] = {
        "count tiles": ("tiles", "{:,}".format),
        "index shards": ("shards", "{:,}".format),
        "files": ("files", "{:,}".format),
        "disk, at its peak": ("disk_bytes", show_bytes),
        "disk that the store keeps": ("store_bytes", show_bytes),
        "disk of the model": ("model_bytes", show_bytes),
        "memory a worker, to store the kernel": ("build_memory_bytes", show_bytes),
        "memory a worker, to train too": ("memory_bytes", show_bytes),
        "time to store the kernel": ("build_seconds", show_seconds),
        "time to train too": ("total_seconds", show_seconds),
    }
    forms: Mapping[str, Mapping[str, Any]] = result["forms"]
    rows = [[name, *(show(f[key]) for f in forms.values())] for name, (key, show) in lines.items()]
    note = "Times are rough, and count nothing as already stored."
    print_table(Table("Plan", ["", *forms], rows, note))
    say()
    if result["reason"]:
        say(f"Training would use {result['gram']}: {result['reason']}.")
    for name, form in forms.items():
        if form["refusal"]:
            say(f"As {name}, the job is refused. {form['refusal']}")


def _show_kernels(result: results.StatusResult) -> None:
    from dask_sk.storage.manifest import STORED_FORMS

    against = f" against {result['against']:,}" if result["against"] else ""
    say(
        f"{result['documents']:,} documents{against}, in {result['partitions']:,} partitions of "
        f"up to {result['tile_size']:,}."
    )
    rows = []
    for one in result["kernels"]:
        title, done, arrays = STORED_FORMS[one["form"]].title, one["arrays_written"], one["arrays"]
        figures = f"{one['documents']:,}", f"{done:,} of {arrays:,}", f"{100 * done // arrays}%"
        rows.append([one["kernel"], one["ngrams"], title, *figures])
    header = ["kernel", "n", "form", "documents", "arrays", "done"]
    print_table(Table("Kernels", header, rows, labels=3))


def show_status(result: results.StatusResult) -> None:
    if result["documents"]:
        _show_kernels(result)
    for parser, count in result["parses"].items():
        say(f"Partitions parsed by {parser}: {count:,}.")
    sizes = [[name, show_bytes(size)] for name, size in sorted(result["sections"].items())]
    sizes.append([f"all {result['files']:,} files", show_bytes(result["bytes"])])
    print_table(Table("Disk", ["part", "size"], sizes))
    say()
    if result["unfinished_passes"]:
        say(f"An unfinished solve has {result['unfinished_passes']:,} passes stored.")
    say("Complete." if result["complete"] else "Unfinished. Run the same command to continue.")


def show_verification(result: results.VerifyResult) -> None:
    for state, keys in {"damaged": result["damaged"], "missing": result["missing"]}.items():
        for key in keys[:_MOST_LISTED]:
            say(f"{state}: {key}")
    if result["ok"]:
        say(f"All {result['arrays']:,} arrays are sound.")
    else:
        say(
            f"Arrays damaged: {len(result['damaged']):,}. Missing: {len(result['missing']):,}. "
            "Run the commands that made the store again to repair it."
        )


def show_study(result: results.StudyResult) -> None:
    from dask_sk.reports.study import study_tables

    for table in study_tables(result).values():
        print_table(table)
    say(f"\nReport: {result['output']}/report.html")


def show_subsumption(result: results.SubsumeResult) -> None:
    from dask_sk.reports.subsumption import phrase_table, study_tables, summary

    say(summary(result))
    if result["phrases"]:
        print_table(phrase_table(result, _MOST_LISTED))
    for table in study_tables(result).values():
        print_table(table)
    say(f"\nReport: {result['output']}/report.html")


def show_explanations(result: results.ExplainResult) -> None:
    from dask_sk.reports.explanation import LEVELS, colours, legend, parts, phrase_table, runs

    styles = {level: f"black on {colour}" for level, colour in colours().items() if level}
    if result["output"] == "-":
        return
    if result["explanations"]:
        against, towards = map(printable, legend(result))
        say(Text.assemble((towards, styles[LEVELS]), "  ", (against, styles[-LEVELS])))
    for one in result["explanations"]:
        title = printable(f"{one['id']}: {one['label']}")
        say(Text.assemble("\n", (title, "bold"), f"  {parts(one)}"))
        say(Text.assemble(*((printable(text), styles.get(level, "")) for level, text in runs(one))))
    print_table(phrase_table(result))
    if result["output"]:
        say(f"\nPage: {result['output']}")
