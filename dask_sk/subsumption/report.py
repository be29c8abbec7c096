"""The tables and files of the subsumption analysis and its experiments."""

from collections.abc import Callable
from typing import Any

from dask_sk.cli.terminal import print_table, say
from dask_sk.reports.files import write_csv
from dask_sk.reports.report import write_report
from dask_sk.reports.tables import Table
from dask_sk.results import SubsumeResult, SubsumptionStudy
from dask_sk.storage.folder import Folder
from dask_sk.subsumption.experiments import STRING_KERNEL, delta_name

_Row = dict[str, Any]
_LEVEL = 0.05
_MOST_ON_PAGE, _MOST_IN_TERMINAL = 200, 20
_CONTEXT_CHARACTERS = 30
_PHRASE_COLUMNS = (
    *("specific", "type", "gain", "general", "general_gain"),
    *("label", "documents", "label_documents", "example"),
)
_STUDY_COLUMNS = (
    *("feature_set", "delta", "top_n", "features"),
    *("accuracy", "f_measure", "macro_f1", "p_value"),
)


def _remedy(settings: dict[str, Any]) -> str:
    """Advice for a run that found no phrase: a setting that still has room to change."""
    if settings["ngrams"] == "1-1":
        return "Single words are not phrases; try --ngrams 1-2."
    if not settings["ngrams"].startswith("1-"):
        return f"A phrase is compared with its words; try --ngrams 1-{settings['ngrams'][-1]}."
    if settings["delta"]:
        return "Gains are smaller in short documents; try a lower --delta."
    if settings["min_df"] > 1:
        return f"Only phrases in {settings['min_df']:,} documents count; try a lower --min-df."
    return "Single words say all that these documents show; try more documents."


def summary(result: SubsumeResult) -> str:
    delta, phrases = result["settings"]["delta"], len(result["phrases"])
    remedy = "" if phrases else f" {_remedy(result['settings'])}"
    return (
        f"Kept {result['features_kept']:,} of {result['features']:,} features. Phrases that beat "
        f"their general features by more than {delta:g} bits: {phrases:,}.{remedy}"
    )


def phrase_table(result: SubsumeResult, most: int) -> Table:
    """The first phrases, with short examples."""
    rows = []
    for one in result["phrases"][:most]:
        words = one["specific"], one["general"], one["label"], _excerpt(**one["example"])
        rows.append([*words, f"{one['gain']:.4f}", f"{one['general_gain']:.4f}"])
    header = ["phrase", "general", "class", "example", "gain", "general gain"]
    return Table("Phrases, by their lead in information gain", header, rows, _note(result, most), 4)


def _note(result: SubsumeResult, most: int) -> str:
    phrases = len(result["phrases"])
    rest = f" These are the first {most}; phrases.csv has all {phrases:,}." * (phrases > most)
    return f"Gains are in bits.{rest}"


def _excerpt(before: str, match: str, after: str) -> str:
    if len(before) > _CONTEXT_CHARACTERS:
        before = "… " + before[-_CONTEXT_CHARACTERS:].split(" ", 1)[-1]
    if len(after) > _CONTEXT_CHARACTERS:
        after = after[:_CONTEXT_CHARACTERS].rsplit(" ", 1)[0] + " …"
    return before + match + after


def type_table(result: SubsumeResult) -> Table:
    rows = [[one["type"], f"{one['features']:,}", f"{one['kept']:,}"] for one in result["types"]]
    return Table("Features of each type", ["type", "features", "kept"], rows)


def study_tables(result: SubsumeResult) -> dict[str, Table]:
    """The experiments' tables, with a column for each delta. Without the study there are none."""
    if not (study := result["study"]):
        return {}
    sets, curves, kernel = study["feature_sets"], study["selection"], study["string_kernel"]
    richest, folds = curves[0]["feature_set"], result["settings"]["folds"]
    test = f"* Differs from no subsumption at p < {_LEVEL}, by a paired t-test over the folds."
    about_kernel = (
        f" The {STRING_KERNEL} ({kernel['kernel']}, n = {kernel['ngrams']}, with KDA) has the same "
        f"folds, and is tested against {richest}."
    )
    return {
        "accuracy": Table(
            f"Accuracy (%), by {folds}-fold cross-validation",
            *_by_delta(sets, "feature_set", _accuracy, kernel),
            test + about_kernel,
        ),
        "f_measure": Table(
            f"F-measure (%) of the class {study['f_measure_class']}",
            *_by_delta(sets, "feature_set", lambda one: f"{100 * one['f_measure']:.1f}", kernel),
        ),
        "features": Table(
            "Features, as the mean over the folds",
            *_by_delta(sets, "feature_set", lambda one: f"{one['features']:,.0f}"),
        ),
        "selection": Table(
            f"Accuracy (%) of {richest} with its top N features by gain",
            *_by_delta(curves, "top_n", _accuracy),
            test,
        ),
    }


def _accuracy(one: _Row) -> str:
    differs = one["p_value"] is not None and one["p_value"] < _LEVEL
    return f"{'* ' * differs}{100 * one['accuracy']:.1f}"


def _by_delta(
    results: list[_Row], key: str, cell: Callable[[_Row], str], kernel: _Row | None = None
) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each value of ``key``."""
    deltas = list(dict.fromkeys(one["delta"] for one in results))
    cells: dict[Any, list[str]] = {}
    for one in results:
        cells.setdefault(one[key], []).append(cell(one))
    if kernel:
        cells[STRING_KERNEL] = [cell(kernel), *[""] * (len(deltas) - 1)]
    header = ["N" if key == "top_n" else "features", *map(delta_name, deltas)]
    return header, [[str(name), *row] for name, row in cells.items()]


def write_subsumption(folder: Folder, result: SubsumeResult) -> None:
    phrases = [{**one, "example": "".join(one["example"].values())} for one in result["phrases"]]
    write_csv(folder, "phrases", _PHRASE_COLUMNS, phrases)
    values: _Row = {"summary": summary(result), "types": type_table(result), "figures": {}}
    values |= {"phrases": result["phrases"][:_MOST_ON_PAGE], "note": _note(result, _MOST_ON_PAGE)}
    if study := result["study"]:
        kernel = {**study["string_kernel"], "feature_set": STRING_KERNEL}
        rows = [*study["feature_sets"], *study["selection"], kernel]
        write_csv(folder, "results", _STUDY_COLUMNS, rows)
        values["figures"] = {"selection": _selection_figure(study)}
    write_report(folder, "subsume", result, study_tables(result), **values)


def show(result: SubsumeResult) -> None:
    say(summary(result))
    if result["phrases"]:
        print_table(phrase_table(result, _MOST_IN_TERMINAL))
    for table in study_tables(result).values():
        print_table(table)
    say(f"\nReport: {result['output']}/report.html")


def _selection_figure(study: SubsumptionStudy) -> Any:
    """Accuracy against the number of features selected, with and without subsumption first."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 3.8), layout="constrained")
    axes = figure.add_subplot(xlabel="top N features by gain", ylabel="accuracy (%)")
    curves: dict[float | None, list[tuple[int, float]]] = {}
    for one in study["selection"]:
        curves.setdefault(one["delta"], []).append((one["top_n"], 100 * one["accuracy"]))
    for (delta, points), style in zip(curves.items(), ("o-", "s-"), strict=True):
        axes.plot(*zip(*points, strict=True), style, ms=4, label=delta_name(delta))
    kernel = 100 * study["string_kernel"]["accuracy"]
    axes.axhline(kernel, color="grey", linestyle="--", label=STRING_KERNEL)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.25)
    figure.legend(loc="outside upper center", ncols=3)
    return figure
