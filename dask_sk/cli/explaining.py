"""Explanations, as people read them in a terminal."""

from collections.abc import Sequence

from rich.text import Text

from dask_sk.cli.terminal import print_table, say
from dask_sk.messages import counted, printable
from dask_sk.reports import explanation as shown
from dask_sk.results import Explained, ExplainResult

_FEW_CLASSES, _FEW_PHRASES = 6, 8
# Sequences are wrapped, and only the first are shown of many that were written to a file.
_LINE_BASES, _MOST_BASES = 60, 1200
_STYLES = {level: f"black on {colour}" for level, colour in shown.colours().items() if level}


def show_explanations(result: ExplainResult) -> None:
    from dask_sk.reports.contributions import kind_of

    if (output := result["output"]) == "-":
        return
    if explanations := result["explanations"]:
        against, towards = map(printable, shown.legend(result))
        say(
            Text.assemble((towards, _STYLES[shown.LEVELS]), "  ", (against, _STYLES[-shown.LEVELS]))
        )
    if result["nucleotides"]:
        _show_sequences(explanations, is_written=bool(output))
    else:
        for one in explanations:
            _show_document(one, shown.verdict(one), [_coloured(one)], shown.parts(one))
    # Of many classes, only those that the documents bring up, and only their first phrases.
    classes, is_long = set(result["classes"]), len(result["classes"]) > _FEW_CLASSES
    if is_long and explanations:
        named = ((one["label"], one["true"], one["runner_up"]) for one in explanations)
        classes = {name for some in named for name in some if name is not None}
    print_table(shown.phrase_table(result, classes, _FEW_PHRASES if is_long else None))
    if output:
        say(f"\n{kind_of(output).capitalize()}: {output}")


def _show_sequences(explanations: Sequence[Explained], is_written: bool) -> None:
    room = _MOST_BASES
    for done, one in enumerate(explanations):
        if is_written and room <= 0:
            say(f"\n... and {counted(len(explanations) - done, 'more sequence')}.")
            return
        starts = range(0, len(one["text"]), _LINE_BASES)
        pieces = _coloured(one).divide(starts[1:])
        numbered = zip(starts, pieces, strict=False)
        lines = [Text.assemble((f"{at + 1:>7,} ", "dim"), piece) for at, piece in numbered]
        if is_written and len(one["text"]) > _MOST_BASES:
            lines[_MOST_BASES // _LINE_BASES :] = [Text("    ...", "dim")]
        summary = f"{shown.parts(one)}\n{shown.peak(one)}"
        _show_document(one, shown.verdict(one, "words"), lines, summary)
        room -= len(one["text"])


def _show_document(one: Explained, verdict: str, lines: list[Text], summary: str) -> None:
    title = printable(f"{one['id']}: {one['label']}")
    say(Text.assemble("\n", (title, "bold"), printable(f"  {verdict}")))
    say(Text("\n").join([*lines, Text(summary, "dim")]))


def _coloured(one: Explained) -> Text:
    stretches = shown.runs(one["text"], one["contributions"])
    return Text.assemble(*((printable(text), _STYLES.get(level, "")) for level, text in stretches))
