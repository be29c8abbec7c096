"""Signs that a corpus's classes are really something else."""

import re
from collections import Counter
from collections.abc import Mapping

from dask_sk.options.groups import ReadOptions
from dask_sk.readers.doubts import warn
from dask_sk.readers.messages import listed
from dask_sk.readers.records import ReadReport

_MANY_CLASSES = 20
_LIST = re.compile(r"\[.*\]|\{.*\}|\(['\"].*\)", re.DOTALL)
_FRACTION = re.compile(r"[+-]?\d*\.\d+")
_SEPARATOR, _JOINER = re.compile(r"[,;|]"), re.compile(r"[/+\s]+")


def check_classes(
    report: ReadReport, labels: Mapping[str, int], options: ReadOptions, is_unexplained: bool
) -> None:
    """``labels`` are counted before any sampling, which may leave each one document.

    Without ``is_unexplained``, a warning has already given the cause of any odd labels.
    """
    if 1 < report.documents == options.limit and len(labels) == 1:
        report.note(
            f"The first {report.documents:,} documents have one label. If the input is "
            "sorted by label, use --sample in place of --limit."
        )
    lone = [label for label, documents in labels.items() if documents == 1]
    if lone and len(lone) < len(labels) and options.limit is options.sample is None:
        report.note(
            f"Labels with one document each: {listed(lone, 5)}. "
            "Check that they are not a misspelling, a second header row or a total."
        )
    if options.task != "classify" or not is_unexplained:
        return
    if several := _several(labels):
        warn(
            f"Labels that look like lists: {len(several):,} of {len(labels):,}, such as "
            f"{listed(several[:3])}. Each combination is a class of its own. For several labels "
            "give --task multilabel, or for numbers with a decimal comma --task regress."
        )
    elif sum(1 for label in labels if _FRACTION.fullmatch(label)) > _MANY_CLASSES:
        warn(
            f"The {len(labels):,} labels are numbers, such as {listed(list(labels)[:3])}, and "
            "each is a class of its own. To predict a number, give --task regress."
        )
    elif len(lone) > max(_MANY_CLASSES, sum(labels.values()) / 2):
        warn(
            f"Most documents have a label of their own, such as {listed(lone[:3])}, so these may "
            "be ids or texts. Name the labels with --label-column or, in fastText's format, put "
            "a space after each label."
        )


def _several(labels: Mapping[str, int]) -> list[str]:
    """Not `Toys, games`, unless one of those is also a label or a part of another."""
    parts = {label: [each.strip() for each in _SEPARATOR.split(label)] for label in labels}
    uses = Counter(part for some in parts.values() for part in set(some))

    def is_list(label: str) -> bool:
        if len(some := [part for part in parts[label] if part]) > 1:
            return ", " not in label or any(uses[part] > 1 or part.isdecimal() for part in some)
        words = _JOINER.split(label)
        return len(words) > 1 and all(word in labels for word in words)

    return [label for label in labels if _LIST.fullmatch(label) or is_list(label)]
