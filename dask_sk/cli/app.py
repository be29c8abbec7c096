"""The commands. Each calls the Python function of the same name."""

import inspect
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

import dask_sk
from dask_sk.cli import evaluation, inspection, results
from dask_sk.cli.flags import argument, flag
from dask_sk.cli.running import run
from dask_sk.options import faces
from dask_sk.options.declaring import Option
from dask_sk.options.groups import ClusterOptions

app = typer.Typer(
    help="Exact string-kernel text classification on corpora larger than memory.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)

_INPUTS = argument("inputs", list[str], "INPUT", "Files, folders, patterns or URLs.")
_TO_EXPLAIN = argument("inputs", list[str] | None, "INPUT", "The documents to explain.", None)
_MODEL = argument("model", str, "MODEL", "A folder that train wrote.")
_STORE = argument("store", str, "STORE", "A store's folder or URL.")
_EITHER = argument("store", str, "STORE|MODEL", "A store's or a model's folder or URL.")
_JSON = Option(False, "Print the result as one JSON object.", flag_type=bool)
_ID, _DOMAIN, _GROUP = "id_column", "domain_column", "group_column"
_CLUSTER = ClusterOptions.declared()
# Nearly all their work is in compiled loops, which threads share faster than processes do.
_COMPILED = ("demo", "train", "evaluate", "export")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"dask-sk {dask_sk.__version__}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_print_version, help="Print the version.")


@app.callback()
def _main(version: Annotated[bool, _VERSION] = False) -> None:
    pass


def _add(name: str, show: Callable, *arguments: inspect.Parameter, unused: Any = ()) -> None:
    """Add a command, with a flag for each of the options in its class but those ``unused``.

    A caller of `app` can pass ``obj={"starts_workers": False}`` to run on threads by default.
    """
    kind = faces.of_command(name)
    place = "dask_sk.api.demo:demo" if name == "demo" else f"dask_sk:{name}"

    def invoke(context: typer.Context, json: bool, **given: Any) -> None:
        values = [given.pop(each.name) for each in arguments]
        given = {key: value for key, value in given.items() if value is not None}

        def job(progress: Any) -> Any:
            from dask_sk.jobs.runtime.session import Session

            options = kind.parse(given)
            # verify only reads, so threads do as well as workers.
            how = {"starts_workers": name != "verify", "prefers_threads": name in _COMPILED}
            how |= context.obj or {}
            with Session(options.cluster, options.store, progress, **how) as session:
                function = inspect.unwrap(resolve_name(place))
                return function(session, options, *(each for each in values if each is not None))

        run(job, show, json, given.get("output"))

    declared = {**kind.declared(), "json": _JSON}
    flags = [flag(key, option) for key, option in declared.items() if key not in unused]
    parameters = [inspect.signature(invoke).parameters["context"], *arguments, *flags]
    invoke.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    invoke.__annotations__ = {each.name: each.annotation for each in parameters}
    app.command(name, help=kind.__doc__)(invoke)


_add("demo", evaluation.show_evaluation)
_add("train", results.show_training, _INPUTS, unused=[_ID, _DOMAIN])
_add("predict", results.show_prediction, _MODEL, _INPUTS, unused=[_DOMAIN, _GROUP])
_add("evaluate", evaluation.show_evaluation, _INPUTS, unused=[_DOMAIN])
_add("explain", results.show_explanations, _MODEL, _TO_EXPLAIN, unused=[_DOMAIN, _GROUP, *_CLUSTER])
_add("study", results.show_study, _INPUTS, unused=[_ID])
_add("subsume", results.show_subsumption, _INPUTS, unused=[_ID, _DOMAIN])
_add("kernel", results.show_kernel, _INPUTS, unused=[_ID, _DOMAIN, _GROUP])
_add("export", results.show_export, _STORE)
_add("plan", results.show_plan, _INPUTS, unused=[_ID, _DOMAIN, _GROUP])
_add("status", inspection.show_status, _EITHER)
_add("verify", inspection.show_verification, _EITHER)
