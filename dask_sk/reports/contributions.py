"""Explanations in a file, as its name asks: a page, a table, or a picture of logos."""

import mimetypes
from collections.abc import Callable
from pathlib import Path

from dask_sk.errors import InputError
from dask_sk.evaluation.diagnostics import warn
from dask_sk.options.paths import Place
from dask_sk.reports import explanation as shown
from dask_sk.reports import logo
from dask_sk.reports.files import check_table_name, output_file, table_file
from dask_sk.reports.page import isolated, picture, write_page
from dask_sk.results import ExplainResult

_KINDS = {".csv": "table", ".tsv": "table", ".svg": "logo", ".png": "logo", ".pdf": "logo"}
# The most lines of logos, which keep a page to about a megabyte and a picture to a few screens.
_PAGE_LINES, _PICTURE_LINES = 200, 30


def kind_of(output: Place) -> str:
    return _KINDS.get(Path(output).suffix.lower(), "page")


def check_kind(output: Place, is_of_nucleotides: bool, has_inputs: bool) -> None:
    """Refuse, before any work, a name that asks for what cannot be written."""
    check_table_name(output)
    kind, (media, _) = kind_of(output), mimetypes.guess_type(Path(output).name)
    if kind == "page" and (media or "").startswith("image/"):
        raise InputError(f"--output is {output}. For a logo, end it in .svg, .png or .pdf.")
    if kind == "logo" and not is_of_nucleotides:
        raise InputError(
            f"--output is {output}, but only a model of nucleotides has a logo. "
            "End it in .html, .csv or .tsv."
        )
    if kind != "page" and not has_inputs:
        raise InputError(
            f"--output is {output}, but a {kind} needs an INPUT to explain. "
            "Give one or, for the phrases alone, end it in .html."
        )


def write_explanations(output: Place, result: ExplainResult) -> None:
    writers: dict[str, Callable] = {"page": _write_page, "table": _write_table, "logo": _write_logo}
    writers[kind_of(output)](output, result)


def _write_page(output: Place, result: ExplainResult) -> None:
    explanations = result["explanations"]
    values = {
        "explanations": explanations,
        "phrases": shown.phrase_table(result, result["classes"], show=isolated),
        "logos": logo.Logos.of(explanations, _PAGE_LINES) if result["nucleotides"] else None,
    }
    key = {"legend": shown.legend(result), "colours": shown.colours(), "top": shown.LEVELS}
    write_page(output, "explanation.html", **values, **key, shown=shown, letters=logo)


def _write_table(output: Place, result: ExplainResult) -> None:
    """A row for each character. It repeats the rest of its document's sum, for grouping by id."""
    explanations = result["explanations"]
    is_fused = any("encoder" in one for one in explanations)
    repeated = [*["encoder"] * is_fused, "offset", "score", "label"]
    unit = "base" if result["nucleotides"] else "character"
    with table_file(output) as write_rows:
        write_rows([["id", "position", unit, "contribution", *repeated]])
        for one in explanations:
            rest = list(map(one.get, repeated))
            pairs = enumerate(zip(one["text"], one["contributions"], strict=True), 1)
            write_rows((one["id"], position, *pair, *rest) for position, pair in pairs)


def _write_logo(output: Place, result: ExplainResult) -> None:
    explanations = result["explanations"]
    if (logos := logo.Logos.of(explanations, _PICTURE_LINES)).note:
        warn(logos.note)
    titles = [f"{one['id']:.60}: {one['label']:.30}\n{shown.parts(one)}" for one in explanations]
    below, above = shown.legend(result)
    caption = f"Above the line: {above}. Below it: {below}.\n{logos.note}".strip()
    image = picture(logo.logo_figure(logos, titles, caption), Path(output).suffix.lower()[1:])
    with output_file(output) as file:
        file.write(image)
