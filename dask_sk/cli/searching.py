"""A search's result, as people read it."""

from dask_sk.cli.terminal import say
from dask_sk.messages import counted
from dask_sk.results import SimilarResult


def show_similar(result: SimilarResult) -> None:
    if result["output"] != "-":
        say(f"Wrote {counted(result['written'], 'row')} to {result['output']}")
