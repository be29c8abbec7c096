"""Label Studio's JSON export, which keeps a text under ``data`` and its labels inside lists."""

from typing import Any

from dask_sk.errors import InputError
from dask_sk.messages import listed
from dask_sk.readers.columns import TEXT_NAMES, name_key
from dask_sk.readers.records import Request


def chosen_in(value: Any) -> list[str]:
    """The choices and the taxonomy's paths in a control's value, or in a list of them."""
    if not isinstance(value, dict):
        return [name for each in value for name in chosen_in(each)] if type(value) is list else []
    names = value.get("choices") or value.get("taxonomy")
    names = names if isinstance(names, list) else []
    return [" / ".join(map(str, each)) if isinstance(each, list) else str(each) for each in names]


def text_and_labels(task: dict[str, Any], controls: dict, request: Request) -> dict[str, Any]:
    """A task's usual fields and one for each of the file's ``controls``; of other objects none.

    An unclear label is an error, which is raised only if that field is read.
    """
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
    answers = list(map(_by_control, kept))
    controls |= {name: None for each in answers for name in each}
    labels = {name: _agreed([each.get(name, []) for each in answers]) for name in controls}
    mixed = InputError(f"has the controls {listed(controls)}. Name one with --label-column.")
    label: Any = mixed if len(labels) > 1 else [*labels.values(), [] if kept else None][0]
    return {"label": label} | labels | texts


def _by_control(annotation: dict[str, Any]) -> dict[str, list[str]]:
    found, results = dict[str, list[str]](), annotation.get("result")
    for each in results if isinstance(results, list) else ():
        if isinstance(each, dict) and (names := chosen_in(each.get("value"))):
            found.setdefault(str(each.get("from_name", "label")), []).extend(names)
    return found


def _agreed(answers: list[list[str]]) -> Any:
    """The labels on which the annotators agree, None if there is no annotation, or an error."""
    if len(set(map(frozenset, answers))) < 2:
        return answers[0] if answers else None
    return InputError(
        f"holds several values, since its annotators disagree: {listed(map(', '.join, answers))}. "
        "To take the first, give --label-column 'annotations[0].result[0].value.choices'."
    )
