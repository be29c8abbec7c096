"""A search's result, as people read it."""

import sys

from dask_sk.cli.terminal import say
from dask_sk.messages import counted
from dask_sk.results import SimilarResult


def show_similar(result: SimilarResult) -> None:
    lines = [_matches(result), *_groups(result), *_reused(result), _written(result)]
    if result["output"] == "-":
        # Standard output holds the rows.
        print(*lines, sep="\n", file=sys.stderr)
    else:
        say("\n".join(lines))


def _matches(result: SimilarResult) -> str:
    matched, documents, least = result["matched"], result["documents"], result["threshold"]
    among = f" among the {result['against']:,} of --against" if "against" in result else ""
    return (
        f"{matched:,} of {counted(documents, 'document')} ({matched / documents:.1%}) "
        f"{'has' if matched == 1 else 'have'} a match{among}, at a similarity "
        f"{f'of at least {least:g}' if least else 'above 0'} "
        f"({result['kernel']} {result['ngrams']})."
    )


def _groups(result: SimilarResult) -> list[str]:
    if "groups" not in result or not result["matched"]:
        return []
    shared = result["groups"] - (result["documents"] - result["matched"])
    return [f"They form {counted(shared, 'group')} of up to {result['largest_group']:,} documents."]


def _reused(result: SimilarResult) -> list[str]:
    computed, reused = result["tasks_computed"], result["tasks_reused"]
    return [f"Tasks: {computed:,} computed, {reused:,} reused."] if reused else []


def _written(result: SimilarResult) -> str:
    written = result["written"]
    place = "standard output" if result["output"] == "-" else result["output"]
    if "dropped" in result:
        why = "with a match" if "against" in result else "after the first of a group"
        return (
            f"Dropped {counted(result['dropped'], 'row')} {why}, and wrote {written:,} to {place}"
        )
    return f"Wrote {counted(written, 'row' if 'groups' in result else 'pair')} to {place}"
