"""A store's or a model's status, as people read it."""

from typing import Any

from dask_sk import results
from dask_sk.cli.terminal import print_table, say
from dask_sk.messages import counted, show_bytes
from dask_sk.options.declaring import flag_of
from dask_sk.reports import measures
from dask_sk.reports.tables import Table

_MOST_LISTED = 20
_REMEDIES = {
    "store": "Run the commands that made the store again to repair it.",
    "model": "Train or copy the model again.",
}


def _show_model(result: results.ModelStatus) -> None:
    written = f", written by dask-sk {result['version']} on {result['date']}" * bool(result["date"])
    say(f"Model: {result['model']}{written}.")
    say(f"Task: {result['task']}. {measures.settings(result)}")
    given = {name: value for name, value in result["options"].items() if value}
    flags = [f"{flag_of(name)} {_as_typed(value)}" for name, value in given.items()]
    if flags:
        say(f"Other options: {' '.join(flags)}")
    digest = f", with the SHA-256 {result['training_sha256']}" * bool(result["training_sha256"])
    say(f"Trained on {counted(result['documents'], 'row')}{digest}.")
    before = result["features_before_pruning"]
    pruned = f" of {before:,}" * (result["features"] < before)
    unit = "words" if "word_length" in result else "n-grams"
    say(
        f"Size: {show_bytes(result['bytes'])}, in format {result['format_version']}, with "
        f"{result['features']:,}{pruned} {unit}{', quantised' * result['quantised']}."
    )
    if classes := result["class_documents"]:
        rows = [[name, f"{size:,.10g}"] for name, size in classes.items()]
        table = Table(counted(len(rows), "class").capitalize(), ["class", "training rows"], rows)
        print_table(table.cut(_MOST_LISTED, "class"))
    say()


def _as_typed(value: Any) -> str:
    is_by_label = isinstance(value, dict)
    return ",".join(f"{k}={v:g}" for k, v in value.items()) if is_by_label else str(value)


def _show_kernels(result: results.StatusResult) -> None:
    from dask_sk.storage.manifest import STORED_FORMS

    against = f" against {result['against']:,}" if result["against"] else ""
    say(
        f"{counted(result['documents'], 'document')}{against}, in "
        f"{counted(result['partitions'], 'partition')} of up to {result['tile_size']:,}."
    )
    rows = []
    for one in result["kernels"]:
        title, done, arrays = STORED_FORMS[one["form"]].title, one["arrays_written"], one["arrays"]
        figures = f"{one['documents']:,}", f"{done:,} of {arrays:,}", f"{100 * done // arrays}%"
        sizes = measures.sizes(one).removeprefix("n = ")
        rows.append([one["kernel"], sizes, title, *figures])
    header = ["kernel", "n", "form", "documents", "arrays", "done"]
    print_table(Table("Kernels", header, rows, labels=3))


def show_status(result: Any) -> None:
    if result["kind"] == "store":
        _show_store(result)
        return
    _show_model(result)
    say("Complete." if result["complete"] else f"Files are missing. {_REMEDIES['model']}")


def _show_store(result: results.StatusResult) -> None:
    if result["documents"]:
        _show_kernels(result)
    for parser, count in result["parses"].items():
        say(f"Partitions parsed by {parser}: {count:,}.")
    sizes = [[name, show_bytes(size)] for name, size in sorted(result["sections"].items())]
    sizes.append([f"all {result['files']:,} files", show_bytes(result["bytes"])])
    print_table(Table("Disk", ["part", "size"], sizes))
    say()
    if result["unfinished_passes"]:
        say(f"An unfinished solve has {counted(result['unfinished_passes'], 'pass')} stored.")
    say("Complete." if result["complete"] else "Unfinished. Run the same command to continue.")


def show_verification(result: Any) -> None:
    if result["kind"] == "model":
        _show_model(result)
    for state, keys in {"damaged": result["damaged"], "missing": result["missing"]}.items():
        for key in keys[:_MOST_LISTED]:
            say(f"{state}: {key}")
    if result["ok"]:
        say(f"All {result['arrays']:,} arrays are sound.")
    else:
        say(
            f"Arrays damaged: {len(result['damaged']):,}. Missing: {len(result['missing']):,}. "
            + _REMEDIES[result["kind"]]
        )
