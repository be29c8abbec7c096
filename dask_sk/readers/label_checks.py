"""Refusing classes that are really something else."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from dask_sk.errors import InputError
from dask_sk.messages import listed, quoted

AS_SPELLED = "If each is one class, give --literal-labels."
_MANY_CLASSES, _USUAL_CLASS = 20, 5
_LIST = re.compile(r"[\[{](?=.*(,|\d\s\s?\d)).*[\]}]", re.DOTALL)
_FRACTION = re.compile(r"[+-]?\d*\.\d+")
_SEPARATOR, _JOINER = re.compile(r"[,;|]"), re.compile(r"[/+\s]+")


def check_classes(labels: Mapping[str, int], edges: list[tuple[str, str, int]]) -> None:
    """Refuse labels that are no classes. An edge is a first or last row's label, file, number."""
    lone = [label for label, documents in labels.items() if documents == 1]
    if several := _several(labels):
        raise InputError(
            f"Labels that look like lists: {len(several):,} of {len(labels):,}, such as "
            f"{listed(several[:3])}. For several labels give --task multilabel, or for numbers "
            f"with a decimal comma --task regress. {AS_SPELLED}"
        )
    if sum(1 for label in labels if _FRACTION.fullmatch(label)) > _MANY_CLASSES:
        raise InputError(
            f"The {len(labels):,} labels are numbers, such as {listed(list(labels)[:3])}. "
            f"To predict a number, give --task regress. {AS_SPELLED}"
        )
    if len(lone) > max(_MANY_CLASSES, sum(labels.values()) / 2):
        raise InputError(
            f"Most documents have a label of their own, such as {listed(lone[:3])}, so these may "
            f"be ids or texts. Name the labels with --label-column. {AS_SPELLED}"
        )
    at_edges = Counter(label for label, _, _ in edges)
    odd = [edge for edge in edges if labels.get(edge[0]) == at_edges[edge[0]]]
    others = [size for label, size in labels.items() if size > at_edges[label]]
    if odd and len(others) > 1 and min(others) >= _USUAL_CLASS:
        names, _, numbers = zip(*(edge for edge in odd if edge[1] == odd[0][1]), strict=True)
        rows = ",".join(map(str, numbers))
        raise InputError(
            f"In {odd[0][1]}, only row {rows} has the label {listed(names)}, so it may be a second "
            f"header or a total. To leave it out, give --skip-rows {rows}. {AS_SPELLED}"
        )


def _several(labels: Collection[str]) -> list[str]:
    """The labels that look like lists. `Toys, games` does only if a part occurs elsewhere."""
    parts = {label: [each.strip() for each in _SEPARATOR.split(label)] for label in labels}
    uses = Counter(part for some in parts.values() for part in set(some))

    def is_list(label: str) -> bool:
        if len(some := [part for part in parts[label] if part]) > 1:
            return ", " not in label or any(uses[part] > 1 or part.isdecimal() for part in some)
        words = _JOINER.split(label)
        return len(words) > 1 and all(word in labels for word in words)

    return [each for each in labels if _LIST.fullmatch(each) or is_list(each)]


def check_separator(labels: Collection[str]) -> None:
    """Refuse a label that is several others joined, as when the separator is not a comma."""
    for label in labels:
        for separator in ";|/+\t\n ":
            parts = [each.strip() for each in label.split(separator)]
            if len(parts) > 1 and (separator in ";|" or all(each in labels for each in parts)):
                raise InputError(
                    f"The label {quoted(label)} looks like several. Give --label-separator "
                    f"{separator!r} or, if it is one label, --label-separator ','."
                )
