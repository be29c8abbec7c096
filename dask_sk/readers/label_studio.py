"""Label Studio's JSON export, which keeps a text under ``data`` and its label inside lists."""

from typing import Any

from dask_sk.readers.columns import TEXT_NAMES, name_key
from dask_sk.readers.nested import ABSENT, reach
from dask_sk.readers.records import Request

_CHOICES = "annotations.result.value.choices"


def text_and_label(task: dict[str, Any], request: Request) -> dict[str, Any]:
    """The usual fields for an exported task, and none for any other object."""
    data, annotations = task.get("data"), task.get("annotations")
    is_task = isinstance(data, dict) and isinstance(annotations, list)
    if not is_task or any(name_key(key) in (*TEXT_NAMES, "label") for key in task):
        return {}
    request.report.note("The input is Label Studio's export: a label is the annotators' choice.")
    strings = {key: value for key, value in task["data"].items() if isinstance(value, str)}
    texts = {key: value for key, value in strings.items() if name_key(key) in TEXT_NAMES}
    if not texts and len(strings) == 1:
        texts = {"text": strings.popitem()[1]}
    kept = [a for a in task["annotations"] if isinstance(a, dict) and not a.get("was_cancelled")]
    choices = reach({"annotations": kept}, _CHOICES)
    # An annotation with nothing ticked has none of the labels. A task without one is unlabelled.
    return texts | {"label": ([] if kept else None) if choices is ABSENT else choices}
