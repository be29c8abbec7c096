"""An evaluation, as people read it."""

from typing import Any

from rich.text import Text

from dask_sk.cli.results import say_settings
from dask_sk.cli.terminal import print_table, say
from dask_sk.messages import show_seconds
from dask_sk.reports import measures
from dask_sk.reports.tables import Table
from dask_sk.results import EvaluateResult

_MOST_CLASSES, _MOST_ROWS = 20, 10


def show_evaluation(result: EvaluateResult) -> None:
    if "comparison" in result:
        _show_comparison(result)
    else:
        _show_one(result)
    for name in ("plot", "predictions", "report", "suspects_file"):
        if place := result.get(name):
            say(f"{name.removesuffix('_file').capitalize()}: {place}")


def show_demo(result: EvaluateResult) -> None:
    runs: list[Any] = [result, result["paper"]]
    say(result["credit"])
    say(measures.how_tested(result))
    rows = [
        ["accuracy", *(f"{run['accuracy']:.2%}" for run in runs)],
        ["95% interval", *("{:.2%} to {:.2%}".format(*run["interval"]) for run in runs)],
        ["n-grams", *(run["ngrams"] for run in runs)],
        ["weighting", *(run["weighting"] for run in runs)],
        ["learner", *(run["learner"] for run in runs)],
        ["alpha", *(f"{run['alpha']:g}" for run in runs)],
        ["probabilities", *("yes" if run["calibrated"] else "no" for run in runs)],
        ["form", *(run["gram"] for run in runs)],
        ["time", *(show_seconds(run["total_seconds"]) for run in runs)],
    ]
    print_table(Table("Side by side", ["", "no flags", "--preset paper"], rows))


def _show_one(result: EvaluateResult) -> None:
    say(measures.how_tested(result))
    say_settings(result)
    if "grid" in result:
        from dask_sk.reports.plot import grid_table

        print_table(grid_table(result["grid"]))
    else:
        _print_classes(result)
    say()
    say(Text(measures.headline(result), "bold"))
    say(measures.interval(result))
    for name, value in measures.other_measures(result).items():
        say(f"{name}: {value}")
    for sentence in measures.near_duplicates(result):
        say(sentence)


def _print_classes(result: EvaluateResult) -> None:
    classes, header = result["classes"], ["class", "precision", "recall", "F1", "documents"]
    rows = {}
    for name, one in classes.items():
        shares = one["precision"], one["recall"], one["f1"]
        rows[name] = [name, *(f"{share:.3f}" for share in shares), f"{one['support']:,}"]
    if len(classes) <= _MOST_CLASSES:
        print_table(Table("By class", header, list(rows.values())))
        if "confusion" in result:
            pairs = zip(classes, result["confusion"], strict=True)
            counts = [[name, *(f"{count:,}" for count in row)] for name, row in pairs]
            print_table(Table("Confusion matrix", ["true \\ predicted", *classes], counts))
        return
    worst = sorted(classes, key=lambda name: (not classes[name]["support"], classes[name]["f1"]))
    table = Table("The worst classes", header, [rows[name] for name in worst])
    print_table(table.cut(_MOST_ROWS, "class"))
    _print_confused(list(classes), result.get("confusion", []))


def _print_confused(names: list[str], confusion: list[list[int]]) -> None:
    cells = ((n, a, b) for a, row in enumerate(confusion) for b, n in enumerate(row) if a != b)
    ranked = sorted(cells, key=lambda cell: -cell[0])
    if rows := [[names[a], names[b], f"{n:,}"] for n, a, b in ranked if n]:
        table = Table("The most confused pairs", ["true", "predicted", "documents"], rows, labels=2)
        print_table(table.cut(_MOST_ROWS, "pair"))


def _show_comparison(result: EvaluateResult) -> None:
    for title, one in zip(("First", "Second"), result["models"], strict=True):
        say(f"{title}: {measures.how_tested(one)}")
        say(f"  {measures.settings(one)}")
        say(f"  {measures.headline(one)} ({measures.interval(one)})")
        for name, value in measures.leniencies(one).items():
            say(f"  {name}: {value}")
        for sentence in measures.near_duplicates(one):
            say(f"  {sentence}")
    if changed := result["comparison"]["changed"]:
        rows = [[one["id"], one["true"], one["first"], one["second"]] for one in changed]
        table = Table("Changed answers", ["id", "true", "first", "second"], rows, labels=4)
        print_table(table.cut(_MOST_ROWS, "row"))
    say()
    difference, *rest = measures.verdict(result["comparison"])
    say(Text(difference, "bold"))
    say("\n".join(rest))
