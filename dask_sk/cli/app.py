"""The commands. Each has the options of the Python function of the same name."""

from collections.abc import Callable
from functools import partial
from inspect import Parameter, Signature, signature
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

import dask_sk
from dask_sk.cli import evaluation, explaining, inspection, results, searching
from dask_sk.cli.running import run
from dask_sk.inference import show_ngrams
from dask_sk.options import commands
from dask_sk.options.declaring import REQUIRED, Option, flag_of

_keyword = partial(Parameter, kind=Parameter.KEYWORD_ONLY)


def argument(name: str, kind: Any, metavar: str, help: str, default: Any = REQUIRED) -> Parameter:
    info = typer.Argument(metavar=metavar, help=help, show_default=False)
    return _keyword(name, default=default, annotation=Annotated[kind, info])


def flag(name: str, option: Option) -> Parameter:
    kind, text, spelling = option.flag_type, option.help, flag_of(name)
    default = option.flag_default or option.default
    if kind is bool and (default is None or option.is_open):
        spelling += f"/{flag_of(f'no_{name}')}"
    elif kind is bool and default is True:
        spelling, text = f" /{flag_of(f'no_{name}')}", f"Do not {text[0].lower()}{text[1:]}"
    elif kind == list[str]:
        default = None
    elif kind is str and default not in (None, REQUIRED):
        default = show_ngrams(default) if isinstance(default, tuple) else str(default)
    info = typer.Option(spelling, metavar=option.metavar, help=text, rich_help_panel=option.panel)
    info.show_default = kind is not bool and default not in (None, REQUIRED)
    if option.is_open:
        default, info.show_default = None, False
    kind = kind | None if default is None else kind
    return _keyword(name, default=default, annotation=Annotated[kind, info])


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
_UNLABELLED = argument("inputs", list[str], "UNLABELLED", "The documents to choose among.")
_MODEL = argument("model", str, "MODEL", "A folder that train wrote.")
_EITHER = argument("store", str, "STORE|MODEL", "A store's or a model's folder or URL.")
_JSON = Option(False, "Print the result as one JSON object.", flag_type=bool)
# Nearly all their work is in compiled loops, which threads share faster than processes do.
# `plan` is among them since it plans their jobs.
_COMPILED = ("demo", "train", "evaluate", "similar", "suggest", "export", "plan")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"dask-sk {dask_sk.__version__}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_print_version, help="Print the version.")


@app.callback()
def _main(version: Annotated[bool, _VERSION] = False) -> None:
    pass


def _add(name: str, show: Callable, *arguments: Parameter) -> None:
    """Add a command, with a flag for each of the options in its class.

    A caller of `app` can pass ``obj={"starts_workers": False}`` to run on threads by default.
    """
    kind = commands.of_command(name)

    def invoke(context: typer.Context, json: bool, **given: Any) -> None:
        values = [given.pop(each.name) for each in arguments]
        given = {key: value for key, value in given.items() if value is not None}

        def job(progress: Any) -> Any:
            from dask_sk.api.running import run_command
            from dask_sk.jobs.runtime.session import Session

            options = kind.parse(given)
            # verify only reads, so threads do as well as workers.
            how = {"starts_workers": name != "verify", "prefers_threads": name in _COMPILED}
            how |= context.obj or {}
            with Session(options.cluster, options.store, progress, **how) as session:
                return run_command(name, session, options, *(v for v in values if v is not None))

        run(job, show, json, given.get("output"))

    declared = {**kind.declared(), "json": _JSON}
    flags = [flag(key, option) for key, option in declared.items()]
    parameters = [signature(invoke).parameters["context"], *arguments, *flags]
    invoke.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    invoke.__annotations__ = {each.name: each.annotation for each in parameters}
    app.command(name, help=kind.__doc__)(invoke)


def _show_subsumption(result: Any) -> None:
    resolve_name("dask_sk.subsumption.report:show")(result)


_add("demo", evaluation.show_demo)
_add("train", results.show_training, _INPUTS)
_add("predict", results.show_prediction, _MODEL, _INPUTS)
_add("package", results.show_package, _MODEL)
_add("evaluate", evaluation.show_evaluation, _INPUTS)
_add("explain", explaining.show_explanations, _MODEL, _TO_EXPLAIN)
_add("similar", searching.show_similar, _INPUTS)
_add("suggest", results.show_suggestions, _MODEL, _UNLABELLED)
_add("study", results.show_study, _INPUTS)
_add("subsume", _show_subsumption, _INPUTS)
_add("kernel", results.show_kernel, _INPUTS)
_add("export", results.show_export, _EITHER)
_add("plan", results.show_plan, _INPUTS)
_add("status", inspection.show_status, _EITHER)
_add("verify", inspection.show_verification, _EITHER)
