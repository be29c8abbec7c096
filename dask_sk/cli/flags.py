"""Declared options and arguments, as typer wants them."""

from functools import partial
from inspect import Parameter
from typing import Annotated, Any

import typer

from dask_sk.options.declaring import REQUIRED, Option, flag_of
from dask_sk.units import show_ngrams

_keyword = partial(Parameter, kind=Parameter.KEYWORD_ONLY)


def argument(name: str, kind: Any, metavar: str, help: str, default: Any = REQUIRED) -> Parameter:
    info = typer.Argument(metavar=metavar, help=help, show_default=False)
    return _keyword(name, default=default, annotation=Annotated[kind, info])


def flag(name: str, option: Option) -> Parameter:
    kind, text, spelling = option.flag_type, option.help, flag_of(name)
    default = option.flag_default or option.default
    if kind is bool and default is True:
        spelling, text = f" /{flag_of(f'no_{name}')}", f"Do not {text[0].lower()}{text[1:]}"
    elif kind is bool and default is None:
        spelling += f"/{flag_of(f'no_{name}')}"
    elif kind == list[str]:
        default = None
    elif kind is str and default not in (None, REQUIRED):
        default = show_ngrams(default) if isinstance(default, tuple) else str(default)
    info = typer.Option(spelling, metavar=option.metavar, help=text, rich_help_panel=option.panel)
    info.show_default = kind is not bool and default not in (None, REQUIRED)
    kind = kind | None if default is None else kind
    return _keyword(name, default=default, annotation=Annotated[kind, info])
