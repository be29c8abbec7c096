"""Each command's result, as people read it."""

import sys
from collections.abc import Mapping
from functools import partial
from typing import Any

from dask_sk import results
from dask_sk.cli.terminal import print_table, say
from dask_sk.messages import counted, quoted, show_bytes, show_seconds
from dask_sk.reports import measures
from dask_sk.reports.tables import Table

_MOST_IN_A_LINE = 6


def _say_work(work: Mapping[str, Any]) -> None:
    for pieces in (key.removesuffix("_reused") for key in work if key.endswith("_reused")):
        computed, reused = work[f"{pieces}_computed"], work[f"{pieces}_reused"]
        say(f"{pieces.capitalize()}: {computed:,} computed, {reused:,} reused.")


def say_settings(result: Any) -> None:
    passes = f" Solver passes: {result['passes']:,}." if "passes" in result else ""
    say(measures.settings(result) + passes)
    _say_work(result)
    if "auto_options" in result:
        say(f"To repeat this choice, replace --auto with: {result['auto_options']}")


def show_kernel(result: results.KernelResult) -> None:
    rows, columns = result["shape"]
    say(f"Stored {', '.join(result['kernels'])} ({rows:,} x {columns:,}) in {result['store']}")
    _say_work(result)


def show_training(result: results.TrainResult) -> None:
    features, before = result["features"], result["features_before_pruning"]
    pruned = f" of {before:,}" if features < before else ""
    unit = "words" if "word_length" in result else "n-grams"
    say(f"Trained on {result['documents']:,} documents, with {features:,}{pruned} {unit}.")
    say_settings(result)
    if cost := result.get("shrinking"):
        name = cost["measure"]
        say(
            f"{measures.MEASURES[name]} on {cost['documents']:,} held-out training documents: "
            f"{measures.figure(name, cost['before'])} whole, "
            f"and {measures.figure(name, cost['after'])} at this size."
        )
    replaced = ", in place of the model that was there" * result["replaced"]
    say(f"Model: {result['model']} ({show_bytes(result['model_bytes'])}){replaced}")
    if "estimate" in result:
        _say_expected(result["estimate"])


def _say_expected(expected: results.Expected) -> None:
    name = expected["measure"]
    title, show = measures.MEASURES[name], partial(measures.figure, name)
    if name == "accuracy":
        title, show = name, partial(str.format, "{:.1%}")
    say(
        f"Expected {title} on new text: {show(expected['value'])} "
        f"({show(expected['low'])} to {show(expected['high'])}), "
        f"from {counted(expected['documents'], 'held-out document')}."
    )
    if expected["rarely_found"]:
        _say_rarely_found(expected["rarely_found"])


def _say_rarely_found(classes: list[results.RarelyFound]) -> None:
    named = [
        f"{quoted(one['label'])} ({one['recall']:.0%} of {one['documents']:,})"
        for one in classes[:_MOST_IN_A_LINE]
    ]
    others = f" and {len(classes) - len(named):,} more" * (len(classes) > len(named))
    say(
        f"The model will rarely find {', '.join(named)}{others}. "
        f"Label more documents of {'these classes' if classes[1:] else 'that class'}."
    )


def show_suggestions(result: results.SuggestResult) -> None:
    if result["output"] != "-":
        say(f"Wrote {counted(result['written'], 'row')} to label to {result['output']}")


def show_prediction(result: results.PredictResult) -> None:
    if result["output"] == "-":
        return
    counts = list(result["predicted"].items())
    if result["without_label"]:
        counts.append(("no label", result["without_label"]))
    by_label = f" ({', '.join(f'{name} {count:,}' for name, count in counts)})" * bool(counts)
    if len(counts) > _MOST_IN_A_LINE:
        by_label, given = "", sorted((each for each in counts if each[1]), key=lambda c: -c[1])
        rows = [[name, f"{count:,}"] for name, count in given]
        print_table(Table("Commonest labels", ["label", "rows"], rows).cut(10, "label"))
        say()
    some = f"{result['written']:,} of " * (result["written"] < result["documents"])
    say(f"Wrote {some}{counted(result['documents'], 'prediction')}{by_label} to {result['output']}")
    if shards := result.get("shards"):
        done = f"{shards['written']:,} written, {shards['reused']:,} reused"
        say(f"Shards: {done}, {len(shards['failed']):,} failed.")


def _wrote_kernel(result: results.ExportResult) -> str:
    rows, columns = result["shape"]
    values = "normalised" if result["normalize"] else "raw counts"
    return f"Wrote {result['kernel']} {result['ngrams']} ({rows:,} x {columns:,}, {values})"


def _wrote_weights(result: results.WeightsResult) -> str:
    towards = f"towards {quoted(result['label'])}, " * (result["label"] is not None)
    words = f"{result['words']:,} {result['word_length']}-mers"
    return f"Wrote the weights of {words} ({towards}offset {result['offset']:+.6g})"


def show_export(result: Any) -> None:
    line = _wrote_weights(result) if "words" in result else _wrote_kernel(result)
    if result["output"] == "-":
        print(f"{line}.", file=sys.stderr)
    else:
        say(f"{line} to {result['output']}")


def show_package(result: results.PackageResult) -> None:
    packed, installed = show_bytes(result["wheel_bytes"]), show_bytes(result["installed_bytes"])
    say(f"Wrote {result['wheel']} ({packed}; {installed} once installed)")
    say(f"Install it with pip. Then {result['name']}.load() gives the model.")


def show_plan(result: results.PlanResult) -> None:
    say(
        f"{counted(result['documents'], 'document')} in "
        f"{counted(result['partitions'], 'partition')} of up to {result['tile_size']:,}. "
        f"Workers: {result['workers']}, of {show_bytes(result['memory_limit'])} each."
    )
    say(measures.settings(result))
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
    note = "Times are rough. They cover building and solving, as if nothing were stored yet."
    print_table(Table("Plan", ["", *forms], rows, note))
    say()
    if result["reason"]:
        say(f"Training would use {result['gram']}: {result['reason']}.")
    for name, form in forms.items():
        if form["refusal"]:
            say(f"As {name}, the job is refused. {form['refusal']}")


def show_study(result: results.StudyResult) -> None:
    from dask_sk.reports.study import study_tables

    for table in study_tables(result).values():
        print_table(table)
    say(f"\nReport: {result['output']}/report.html")
