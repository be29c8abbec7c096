"""Writing the weight of each word in a model of sequences."""

import math

from numpy import ndarray

from dask_sk.errors import InputError, without_secrets
from dask_sk.inference import ModelHeader
from dask_sk.jobs.prediction.projecting import open_model
from dask_sk.jobs.runtime.session import Session
from dask_sk.messages import listed, quoted
from dask_sk.options.commands import ExportCommand
from dask_sk.options.paths import Place
from dask_sk.reports.destinations import check_output
from dask_sk.reports.files import check_table_name, output_file, write_to
from dask_sk.results import WeightsResult
from dask_sk.storage.folder import Folder
from dask_sk.storage.manifest import MANIFEST


def export_weights(session: Session, options: ExportCommand, model: Place) -> WeightsResult:
    from dask_sk.sequences.kmers import weight_lines, word_weights

    _check(options, model)
    saved, output = open_model(model, most=math.inf), options.output
    features = saved.header.feature_map
    if not features.preparation.nucleotides:
        raise InputError(
            f"--format kmers needs a model of nucleotides, and {saved.folder} is of text, with the "
            f"kernel {features.kernel}. Train on FASTA files, or with --kernel gapped."
        )
    label, direction, offset = _score_of(saved.header, options.label)
    (words, weights), length = word_weights(saved.load(), direction), features.ngrams[0]
    with output_file(output) as file, session.progress.stage("export", len(words)):
        for lines in weight_lines(words, weights, length):
            write_to(file, lines)
            session.progress.advance(lines.count("\n"))
    return {
        "words": len(words),
        "word_length": length,
        "kernel": features.kernel,
        "label": label,
        "offset": float(offset),
        "output": None if output is None else without_secrets(output),
    }


def _check(options: ExportCommand, model: Place) -> None:
    if options.kernel or options.ngrams or not options.normalize:
        raise InputError(
            "--kernel, --ngrams and --no-normalize choose among a store's kernels. "
            "Leave them out of --format kmers."
        )
    if (folder := Folder.at(model)).has(MANIFEST):
        raise InputError(
            f"--format kmers writes a model's weights, and {folder} is a store. "
            "Give the folder that train wrote with --model."
        )
    check_table_name(options.output)
    check_output(options.output, [], model)


def _score_of(header: ModelHeader, label: str | None) -> tuple[str | None, ndarray, float]:
    """The class, direction and offset of the reported score, or of the one for a ``label``."""
    rule, classes = header.rule, [str(name) for name in header.classes.tolist()]
    if rule.task == "regress":
        if label is not None:
            raise InputError(f"--label is {quoted(label)}, but a regression has no classes.")
        return None, *rule.reported_line(0)
    if label is None and (rule.is_binary or len(classes) == 1):
        label = classes[-1]
    if label not in classes:
        problem = "Each class has its own weights" if label is None else f"No class is {label!r}"
        raise InputError(f"{problem}. Give --label one of {listed(classes)}.")
    direction, offset = rule.reported_line(classes.index(label))
    sign = -1 if rule.is_binary and label == classes[0] else 1
    return label, sign * direction, sign * offset
