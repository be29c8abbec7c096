"""The commands. Each calls the Python function of the same name."""

from typing import Annotated, Any

import typer

import dask_sk
from dask_sk.cli import results, subsume
from dask_sk.cli.options import (
    CLUSTER,
    KERNEL,
    READING,
    TRAINING,
    Inputs,
    Model,
    Store,
    but,
    option,
)
from dask_sk.cli.running import Result, command

app = typer.Typer(
    help="Exact string-kernel text classification on corpora larger than memory.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)

_LABELLED = but(READING, "domain_column", "id_column")
_TO_PREDICT = but(READING, "domain_column", "group_column")
_KERNELS = option(
    "kernel",
    list[str],
    None,
    "NAME",
    "presence (the default), intersection or spectrum. Repeat it for several.",
    "Kernel",
)
_AGAINST = option(
    "against", list[str], None, "OTHER", "The training corpus, for a test-by-train kernel."
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"dask-sk {dask_sk.__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@command(app, results.show_evaluation, KERNEL["store"], *CLUSTER.values())
def demo(**options: Any) -> Result:
    """Train on 10,000 IMDb reviews, and test on others."""
    from dask_sk.api.demo import demo

    return demo(**options)


@command(
    app,
    results.show_training,
    option("model", str, ..., "DIR", "The folder or URL for the model."),
    *KERNEL.values(),
    *but(TRAINING, "folds"),
    *_LABELLED,
    *CLUSTER.values(),
)
def train(inputs: Inputs, **options: Any) -> Result:
    """Train a classifier on labelled documents, and save it."""
    return dask_sk.train(inputs, **options)


@command(
    app,
    results.show_prediction,
    option("output", str, "-", "FILE", "A .csv or .tsv file, or - for standard output."),
    *_TO_PREDICT,
    *CLUSTER.values(),
)
def predict(model: Model, inputs: Inputs, **options: Any) -> Result:
    """Write an id, a label and a score for each document, in input order.

    An INPUT of - reads standard input.
    """
    return dask_sk.predict(model, inputs, **options)


@command(
    app,
    results.show_evaluation,
    option("test", list[str], None, "INPUT", "Test on this corpus, in place of folds."),
    *KERNEL.values(),
    *TRAINING.values(),
    *_LABELLED,
    *CLUSTER.values(),
)
def evaluate(inputs: Inputs, **options: Any) -> Result:
    """Measure a classifier, by stratified cross-validation or on a test corpus."""
    return dask_sk.evaluate(inputs, **options)


@command(
    app,
    results.show_explanations,
    option("output", str, None, "FILE", "Write an HTML page too."),
    *_TO_PREDICT,
)
def explain(
    model: Model,
    inputs: Annotated[
        list[str] | None, typer.Argument(metavar="INPUT", help="The documents to explain.")
    ] = None,
    **options: Any,
) -> Result:
    """Colour each document by what its characters add to the score, and list the top phrases."""
    return dask_sk.explain(model, inputs or [], **options)


@command(
    app,
    results.show_study,
    option("output", str, ..., "DIR", "The folder for the report and the tables."),
    option("baseline", bool, True, None, "Leave out the word n-gram SVM and the tests against it."),
    option("kernel", list[str], None, "NAME", "Study only these, not all three.", "Kernel"),
    *but(KERNEL, "kernel"),
    *but(TRAINING, "calibrate", "max_features"),
    *but(READING, "id_column"),
    *CLUSTER.values(),
)
def study(inputs: Inputs, **options: Any) -> Result:
    """Run the single-domain, multi-source and single-source study, beside a word baseline."""
    return dask_sk.study(inputs, **options)


command(app, subsume.show, *subsume.OPTIONS)(subsume.subsume)


@command(
    app,
    results.show_kernel,
    option("store", str, ..., "DIR", "The folder or URL for the tiles."),
    _AGAINST,
    option("append", bool, False, None, "Add these documents to the store's kernels."),
    _KERNELS,
    option("ngrams", str, None, "RANGE", "The n-grams' lengths. The default is 5-8.", "Kernel"),
    KERNEL["lowercase"],
    KERNEL["tile_size"],
    *but(READING, "domain_column", "group_column", "id_column"),
    *CLUSTER.values(),
)
def kernel(inputs: Inputs, **options: Any) -> Result:
    """Compute a corpus's kernel as tiles in a store. Finished tiles are reused."""
    return dask_sk.kernel(inputs, **options)


@command(
    app,
    results.show_export,
    option("format", str, ..., "NAME", "npy, libsvm, or text (rows of raw counts)."),
    option("output", str, "-", "FILE", "The file, or - for standard output."),
    option("kernel", str, None, "NAME", "The default is the first that was stored."),
    option("ngrams", str, None, "RANGE", "The default is every stored n."),
    option("normalize", bool, True, None, "Write raw counts."),
)
def export(store: Store, **options: Any) -> Result:
    """Write a stored kernel for another tool."""
    return dask_sk.export(store, **options)


@command(
    app,
    results.show_plan,
    _AGAINST,
    _KERNELS,
    *but(KERNEL, "kernel", "store"),
    option("store", str, None, "DIR", "Where the job would keep its work.", "Kernel"),
    TRAINING["weighting"],
    *but(READING, "domain_column", "group_column", "id_column"),
    *CLUSTER.values(),
)
def plan(inputs: Inputs, **options: Any) -> Result:
    """Estimate a job's tiles, disk, files, memory and time. Nothing is written."""
    return dask_sk.plan(inputs, **options)


@command(app, results.show_status)
def status(store: Store) -> Result:
    """Show how far a store has come, and its sizes."""
    return dask_sk.status(store)


@command(app, results.show_verification, *CLUSTER.values())
def verify(store: Store, **options: Any) -> Result:
    """Read all of a store, and exit with 1 if any of it is damaged or missing."""
    return dask_sk.verify(store, **options)
