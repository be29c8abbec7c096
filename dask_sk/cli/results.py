"""Each command's result, as people read it."""

import sys
from collections.abc import Mapping
from statistics import stdev
from typing import Any

from rich.text import Text

from dask_sk import results
from dask_sk.cli.terminal import print_table, printable, say
from dask_sk.reports.tables import Table
from dask_sk.units import show_bytes, show_seconds

_MOST_IN_CONFUSION = 20
_MOST_LISTED = 20


def _say_work(work: Mapping[str, Any]) -> None:
    for pieces in (key.removesuffix("_reused") for key in work if key.endswith("_reused")):
        computed, reused = work[f"{pieces}_computed"], work[f"{pieces}_reused"]
        say(f"{pieces.capitalize()}: {computed:,} computed, {reused:,} reused.")


def _say_settings(result: results.Solved) -> None:
    weighting = "" if result["weighting"] == "none" else f", {result['weighting']} weighting"
    say(
        f"Kernel: {result['kernel']}, n = {result['ngrams']}{weighting}. "
        f"Alpha: {result['alpha']:g}. Solver passes: {result['passes']:,}."
    )
    _say_work(result)


def show_kernel(result: results.KernelResult) -> None:
    rows, columns = result["shape"]
    say(f"Stored {', '.join(result['kernels'])} ({rows:,} x {columns:,}) in {result['store']}")
    _say_work(result)


def show_training(result: results.TrainResult) -> None:
    features, before = result["features"], result["features_before_pruning"]
    pruned = f" of {before:,}" if features < before else ""
    say(f"Trained on {result['documents']:,} documents, with {features:,}{pruned} n-grams.")
    _say_settings(result)
    say(f"Model: {result['model']}")


def show_evaluation(result: results.EvaluateResult) -> None:
    if "credit" in result:
        say(result["credit"])
    how = f"tested on {result['test_documents']:,} others"
    if "folds" in result:
        spread = stdev(fold["accuracy"] for fold in result["folds"])
        how = f"in {len(result['folds'])} folds (standard deviation {spread:.2%})"
    say(f"{result['documents']:,} documents, {how}.")
    _say_settings(result)
    classes = result["classes"]
    rows = [
        [name, *(f"{one[k]:.3f}" for k in ("precision", "recall", "f1")), f"{one['support']:,}"]
        for name, one in classes.items()
    ]
    print_table(Table("By class", ["class", "precision", "recall", "F1", "documents"], rows))
    if len(classes) <= _MOST_IN_CONFUSION:
        pairs = zip(classes, result["confusion"], strict=True)
        rows = [[name, *(f"{count:,}" for count in row)] for name, row in pairs]
        print_table(Table("Confusion matrix", ["true \\ predicted", *classes], rows))
    else:
        say("The confusion matrix is too wide to show. --json gives it.")
    say()
    say(Text(f"Accuracy: {result['accuracy']:.2%}", "bold"))
    say(f"Macro-F1: {result['macro_f1']:.4f}")
    say(f"Majority-class baseline: {result['majority_baseline']:.2%}")
    if "calibration_error" in result:
        say(f"Expected calibration error: {result['calibration_error']:.4f}")
    if "accuracy_before_pruning" in result:
        say(
            f"Accuracy before pruning from {result['features_before_pruning']:,} n-grams to "
            f"{result['features']:,}: {result['accuracy_before_pruning']:.2%}"
        )


def show_prediction(result: results.PredictResult) -> None:
    if result["output"] != "-":
        counts = ", ".join(f"{name} {count:,}" for name, count in result["predicted"].items())
        say(f"Wrote {result['documents']:,} predictions ({counts}) to {result['output']}")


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
        "disk": ("disk_bytes", show_bytes),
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


def show_status(result: results.StatusResult) -> None:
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
    from dask_sk.reports.explanation import LEVELS, colours, legend, phrase_table, runs

    styles = {level: f"black on {colour}" for level, colour in colours().items() if level}
    if result["output"] == "-":
        return
    if result["explanations"]:
        against, towards = map(printable, legend(result["classes"]))
        say(Text.assemble((towards, styles[LEVELS]), "  ", (against, styles[-LEVELS])))
    for one in result["explanations"]:
        parts = f"contributions {one['score'] - one['offset']:+.4g}, offset {one['offset']:+.4g}"
        title = printable(f"{one['id']}: {one['label']}")
        say(Text.assemble("\n", (title, "bold"), f"  score {one['score']:+.4g} = {parts}"))
        say(Text.assemble(*((printable(text), styles.get(level, "")) for level, text in runs(one))))
    print_table(phrase_table(result))
    if result["output"]:
        say(f"\nPage: {result['output']}")
