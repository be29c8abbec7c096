"""Predicting into a folder: each shard is read, scored and written by one task."""

import json
import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import dask_sk
from dask_sk.errors import InputError
from dask_sk.evaluation.diagnostics import warn
from dask_sk.inference import Model
from dask_sk.inference.sealed import checksum
from dask_sk.jobs.prediction.projecting import batches_for, with_model
from dask_sk.jobs.runtime.session import Session
from dask_sk.messages import listed, quoted
from dask_sk.options.commands import OUTPUT_FORMATS, PredictCommand
from dask_sk.options.paths import Input
from dask_sk.readers.batches import naming_refused
from dask_sk.readers.examples import RecordPass
from dask_sk.readers.formats import SUFFIX_FORMATS
from dask_sk.readers.layout import plan_sources
from dask_sk.readers.portable import PortableFile, portable
from dask_sk.readers.records import Request
from dask_sk.readers.shards import list_shards
from dask_sk.readers.sources import Source, reading_errors
from dask_sk.reports.answers import AnswerFile
from dask_sk.reports.destinations import check_output_folder
from dask_sk.reports.output_formats import format_like, named_format, output_name
from dask_sk.reports.tally import Tally
from dask_sk.results import Shards
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import SavedModel
from dask_sk.storage.receipts import Receipt, claim, version_of
from dask_sk.storage.remote import is_web

# Threads take turns to parse and to write, but up to this size that costs less than workers' start.
_THREAD_BYTES = 100_000_000
# A thread cannot be stopped, so Ctrl-C waits for its shard.
_THREAD_SHARD_BYTES = 10_000_000


class _Job(NamedTuple):
    options: PredictCommand
    folder: Folder
    key: str  # of the model and the options


class _Shard(NamedTuple):
    output: str  # its path in the folder
    file: PortableFile | Source  # the second only for the client


class _Outcome(NamedTuple):
    name: str
    tally: Tally | None = None
    is_reused: bool = False
    fault: str = ""


def filter_shards(
    session: Session, options: PredictCommand, saved: SavedModel, inputs: list[Input], *models: str
) -> tuple[Tally, Shards]:
    if options.reading.limit or options.reading.sample:
        raise InputError("--limit and --sample choose among all shards, so give --output a file.")
    if options.against:
        raise InputError("--against pairs whole inputs, not shards, so give --output a file.")
    job = _Job(options, Folder.at(options.output or ""), _key(options, saved))
    request = Request(options.reading, "ignored", saved.header.remembered)
    shards = _shards(options, inputs, request)
    names = [shard.output for shard in shards]
    check_output_folder(job.folder, names, inputs, *models)
    if earlier := claim(job.folder, names):
        request.report.note(f"Earlier runs' other outputs are still there: {listed(earlier, 3)}.")
    outcomes = _outcomes(session, job, saved, shards)
    return _gather(session, outcomes, len(shards), Tally(request.report))


def _key(options: PredictCommand, saved: SavedModel) -> str:
    chosen = options.as_keywords(["output", "against", "embed", *options.cluster.declared()])
    return checksum([dask_sk.__version__, saved.document, json.dumps(chosen, default=sorted)])


def _shards(options: PredictCommand, inputs: list[Input], request: Request) -> list[_Shard]:
    files = dict[str, Source]()
    for path, file in list_shards(inputs, request):
        name = output_name(path, options.output_format)
        if (other := files.setdefault(name, file)) is not file:
            raise InputError(
                f"{other.name} and {file.name} would both be written to {quoted(name, 200)}. Give "
                "the folder that holds both, or a quoted pattern, or rename one."
            )
        # Any other is likely to be in a format that cannot be written, so it is looked at now.
        is_usual = SUFFIX_FORMATS.get(file.suffix) in (*OUTPUT_FORMATS, "json") and not file.is_zip
        if not is_usual and not options.output_format:
            format_like(plan_sources([file], request.anew())[0], request.anew())
    return [_Shard(name, portable(file) or file) for name, file in files.items()]


def _outcomes(
    session: Session, job: _Job, saved: SavedModel, shards: list[_Shard]
) -> Iterator[_Outcome]:
    sizes = [shard.file.size for shard in shards if isinstance(shard.file, PortableFile)]
    are_small = sum(sizes) <= _THREAD_BYTES and max(sizes, default=0) <= _THREAD_SHARD_BYTES
    if are_small and not session.options.is_given:
        session = session.here()
    session.check_workers_see(job.folder)
    # A task carries no credentials, so the client takes the files that need its own.
    own = [shard for shard in shards if isinstance(shard.file, Source)]
    others = (shard for shard in shards if isinstance(shard.file, PortableFile))
    task = partial(_filter, job)
    first = with_model(session, saved, task, others, ahead=16)
    return chain(first, with_model(session.here(), saved, task, own, ahead=16) if own else ())


def _gather(
    session: Session, outcomes: Iterator[_Outcome], count: int, total: Tally
) -> tuple[Tally, Shards]:
    shards: Shards = {"written": 0, "reused": 0, "failed": {}}
    namings = Counter[tuple[str, ...]]()
    with session.progress.stage("predict", count):
        for name, tally, is_reused, fault in outcomes:
            if tally:
                total.join(tally)
                shards["reused" if is_reused else "written"] += 1
                namings[tuple(tally.renamed)] += tally.written
            else:
                shards["failed"][name] = fault
                warn(f"A shard failed. {fault if name in fault else f'{name}: {fault}'}")
            session.progress.advance()
    if len(+namings) > 1:
        warn(
            "Only some shards have a column that is named like an answer, so the answers' names "
            "differ between the outputs. Name the columns to keep with --keep-columns."
        )
    return total, shards


def _filter(job: _Job, model: Model, shard: _Shard) -> _Outcome:
    name = (shard.file.source if isinstance(shard.file, PortableFile) else shard.file).name
    try:
        with reading_errors(name):
            source = shard.file.found() if isinstance(shard.file, PortableFile) else shard.file
            # A web server need not say when a file has changed.
            is_known = not is_web(source.path)
            version = version_of(source.filesystem, source.path) if is_known else uuid.uuid4().hex
        receipt = Receipt(job.folder, shard.output, [job.key, version])
        if done := receipt.read():
            return _Outcome(name, Tally.from_plain(done), is_reused=True)
        tally = _write(job, model, source, shard.output)
    except InputError as error:
        is_stale = job.folder.has(shard.output)
        return _Outcome(name, fault=f"{error}" + " Its earlier output is still there." * is_stale)
    receipt.write(tally.to_plain())
    return _Outcome(name, tally)


def _write(job: _Job, model: Model, file: Source, name: str) -> Tally:
    options, output = job.options, job.folder.child(name).url
    request = Request(options.reading, "ignored", model.header.remembered)
    (source,), asked = plan_sources([file], request), options.output_format
    how = named_format(name, asked) if asked else format_like(source, request)
    with AnswerFile(model.header, options, output, how) as answers:
        answers.tally.read = request.report
        documents = RecordPass([], replace(request, keeper=answers.keeper)).documents([source])
        for batch in batches_for(model.header, documents, answers.keeper):
            with naming_refused([batch], model.header.feature_map.preparation):
                answers.write(batch, model.project(batch.texts))
            request.report.documents += len(batch.texts)
        answers.start()
    return answers.tally
