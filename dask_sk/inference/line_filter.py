"""A packaged model's command, which answers each line of standard input as it arrives."""

import argparse
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .errors import DaskSKError, InputError
from .mapped import read_mapped
from .model import Model
from .predictor import Predictor
from .text import MAX_DOCUMENT_LENGTH

# In a label these would start another field or line, or command a terminal.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def main(name: str, folder: Path) -> int:
    """Give 2 for a mistake, 1 for a fault, or 128 plus a signal's number, as dask-sk does."""
    parser = argparse.ArgumentParser(
        f"python -m {name}", description="Write a line with the answer for each line of input."
    )
    parser.add_argument(
        "--top",
        type=int,
        metavar="K",
        help="write the K likeliest labels, each followed by its probability, between tabs",
    )
    top = parser.parse_args().top
    if top is not None and top < 1:
        parser.error(f"--top is {top}, and the least is 1.")
    try:
        _filter(_answering(read_mapped(folder), top))
    except BrokenPipeError:
        return 141
    except KeyboardInterrupt:
        return 130
    except (DaskSKError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


def _answering(model: Model, top: int | None) -> Callable[[str], list[object]]:
    """A function from a text to the fields of its answer."""
    predictor, separator = Predictor(model), model.header.separator
    if top:
        predictor.check_probabilities()
        return lambda text: [field for pair in predictor.top(text, top) for field in pair]
    if predictor.task == "multilabel":
        return lambda text: [separator.join(map(str, *predictor.predict([text])))]
    return lambda text: predictor.predict([text])


def _filter(answer: Callable[[str], list[object]]) -> None:
    # Files of our own ignore the locale, and leave Python nothing to flush into a closed pipe.
    with (
        open(0, encoding="utf-8-sig", errors="replace", newline="\n", closefd=False) as lines,
        open(1, "w", encoding="utf-8", errors="backslashreplace", closefd=False) as output,
    ):
        # Reading stops just past the limit, so that an endless line is refused, not held.
        for line in iter(partial(lines.readline, MAX_DOCUMENT_LENGTH + 1), ""):
            fields = (_CONTROL.sub(" ", str(field)) for field in answer(line.removesuffix("\n")))
            print("\t".join(fields), file=output, flush=True)
