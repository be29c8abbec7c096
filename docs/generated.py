"""A Sphinx extension that makes the reference pages' bodies from the code."""

import ast
import inspect
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from sklearn.base import BaseEstimator, ClassifierMixin
from typer.main import get_command

import dask_sk
from dask_sk import results
from dask_sk.cli.app import app as command_line
from dask_sk.options import registry

COMMANDS = get_command(command_line).commands
# Their flags are the same in every command that has them, so they are listed once.
_SHARED = ("Reading", "Kernel", "Classifier", "Cluster")
_JSON_TYPES = {"dict": "object", "str": "string", "None": "null", "Any": "any"}


def _table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [list(header), ["---" for _ in header], *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', '&#124;') for c in row)} |" for row in lines)


def _flag(each: Any) -> tuple[str, str]:
    if each.param_type_name == "argument":
        return f"`{each.metavar.replace('|', '` or `')}`", each.help
    name = ", ".join(f"`{flag}`" for flag in (*each.opts, *each.secondary_opts) if flag.strip())
    name = name if each.is_flag else f"{name[:-1]} {each.metavar}`"
    shown = each.show_default if isinstance(each.show_default, str) else each.default
    default = f" The default is `{shown}`." if each.show_default else ""
    return name, each.help + default + " Required." * each.required


def commands() -> Iterator[str]:
    shared: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
    for name, command in COMMANDS.items():
        own, borrowed = [], defaultdict(list)
        for each in command.params:
            panel, row = getattr(each, "rich_help_panel", None), _flag(each)
            if panel in _SHARED and shared[panel].setdefault(each.name, row) == row:
                borrowed[panel].append(row[0].split()[0].strip("`"))
            else:
                own.append(row)
        yield from (f"## {name}", command.help, _table(["Option", "Meaning"], own))
        for panel, flags in borrowed.items():
            yield f"[{panel}](#{panel.lower()}-options): `{'`, `'.join(flags)}`"
    for panel in _SHARED:
        yield from (f"## {panel} options", _table(["Option", "Meaning"], shared[panel].values()))


def _section_of(name: str) -> tuple[int, str, str]:
    """Its place, its heading and autodoc's directive."""
    export = getattr(dask_sk, name)
    if not inspect.isclass(export):
        place, title = (1, "Commands as functions") if name in COMMANDS else (2, "Other functions")
        return place, title, "autofunction:: {}"
    if issubclass(export, BaseEstimator):
        unwanted = r"set_\w+|get_metadata\w+|\w+_"
        unwanted += "|decision_function|predict_proba" * (not issubclass(export, ClassifierMixin))
        hidden = (each for each in dir(export) if re.fullmatch(unwanted, each))
        members = f":members:\n   :exclude-members: {', '.join(hidden)}"
        return (
            0,
            "Estimators",
            f"autoclass:: {{}}\n   {members}\n   :inherited-members: BaseEstimator",
        )
    return 3, "Errors and warnings", "autoexception:: {}\n   :show-inheritance:"


def python() -> Iterator[str]:
    last = None
    for (_, title, directive), name in sorted((_section_of(n), n) for n in dask_sk.__all__):
        if title != last:
            yield f"## {(last := title)}"
        yield f"```{{eval-rst}}\n.. {directive.format(f'dask_sk.{name}')}\n```"


def result_types(command: str) -> list[Any]:
    returned = inspect.signature(registry.COMMANDS[command]).return_annotation
    return list(get_args(returned) or [returned])


def json() -> Iterator[str]:
    """Each command's keys, and then those of the objects within them."""
    source = inspect.getsource(results)
    classes = {n.name: n for n in ast.parse(source).body if isinstance(n, ast.ClassDef)}
    lines, inner = source.splitlines(), []

    def fields(name: str) -> Iterator[ast.AnnAssign]:
        for base in map(ast.unparse, classes[name].bases):
            yield from fields(base) if base in classes else ()
        yield from (each for each in classes[name].body if isinstance(each, ast.AnnAssign))

    def word(found: re.Match) -> str:
        if (name := found[0]) not in classes:
            return _JSON_TYPES.get(name, name)
        inner.extend([name] * (name not in inner))
        return f"[{name}](#{name.lower()})"

    def describe(name: str) -> Iterator[str]:
        rows, optional = {}, getattr(results, name).__optional_keys__
        for each in fields(name):
            key, kind = ast.unparse(each.target), ast.unparse(each.annotation)
            kind = re.sub(r"\w*Required\[|\]", "", kind).replace("[str, ", "[")
            kind = re.sub(r"\w+", word, kind.replace("[", " of ").replace("|", "or"))
            meaning = lines[each.lineno - 1].partition("  # ")[2]
            rows[key] = (
                f"`{key}`{' †' * (key in optional)}",
                f"*{kind}*{': ' * bool(meaning)}{meaning}",
            )
        yield from (
            ast.get_docstring(classes[name]) or "",
            _table(["Key", "Type and meaning"], rows.values()),
        )

    for command in (name for name in COMMANDS if name in dask_sk.__all__):
        kinds = result_types(command)
        for kind, subject in zip(kinds, (" of a store", " of a model"), strict=False):
            yield f"## {command}{subject * (len(kinds) > 1)}"
            yield from describe(kind.__name__)
    yield "## Inner objects"
    for name in inner:  # it grows as they are described
        yield from (f"### {name}", *describe(name))


def _fill(app: Any, name: str, source: list[str]) -> None:
    for body in (commands, python, json):
        if (mark := f"<!-- generated: {body.__name__} -->") in source[0]:
            source[0] = source[0].replace(mark, "\n\n".join(body()))


def setup(app: Any) -> None:
    app.connect("source-read", _fill)
