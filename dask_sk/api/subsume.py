"""Feature subsumption: the analysis of a corpus's phrases, and the paper's experiments."""

import os
from dataclasses import asdict
from typing import Any

from dask_sk.api import checks
from dask_sk.api.job import Inputs, Job, Place, Result, paths_of
from dask_sk.api.subsumption_study import Study
from dask_sk.core.settings import Ngrams, choice, parse_folds, show_ngrams, whole_number
from dask_sk.core.text import unpack
from dask_sk.errors import InputError
from dask_sk.jobs.parsing import parse_corpus
from dask_sk.reports.files import output_folder
from dask_sk.reports.page import versions
from dask_sk.reports.subsumption import write_subsumption
from dask_sk.storage.folder import without_secrets
from dask_sk.storage.store import Store
from dask_sk.subsumption import parser
from dask_sk.subsumption.analysis import count_types, rank_phrases
from dask_sk.subsumption.occurrences import Source
from dask_sk.subsumption.selection import select_features
from dask_sk.subsumption.settings import Settings
from dask_sk.subsumption.stop_words import STOP_LISTS
from dask_sk.subsumption.tokens import tokenize

_NO_PATTERNS = (
    f"Using n-grams alone, because patterns need spaCy and its model {parser.DEFAULT_MODEL}. "
    "Install them with: pip install 'spacy==3.8.*' && python -m spacy download "
    f"{parser.DEFAULT_MODEL}\nOr say --no-patterns."
)


def subsume(
    *inputs: Inputs,
    output: Place,
    store: Place | None = None,
    patterns: bool | None = None,
    spacy_model: Place | None = None,
    ngrams: Ngrams | str = (1, 2),
    delta: float = 0.002,
    min_df: int = 5,
    top_n: int | None = None,
    stop_words: str = "default",
    study: bool = False,
    folds: int | None = None,
    seed: int = 0,
    **options: Any,
) -> Result:
    """Rank the phrases that beat their general features, as ``dask-sk subsume`` does.

    The report goes in the folder ``output``. ``patterns=None`` adds extraction patterns if a spaCy
    model is named or the default one is installed. ``options`` are the reading and cluster
    keywords. Returns what ``results.json`` holds.
    """
    if delta is None:
        raise InputError("delta is None, but the analysis needs a number, such as 0.002.")
    model, stop_words = _model(patterns, spacy_model), choice("stop_words", stop_words, STOP_LISTS)
    settings = Settings.parse(
        ngrams=ngrams,
        patterns=model is not None if patterns is None else patterns,
        delta=delta,
        min_df=min_df,
        top_n=top_n,
        stop_words=stop_words,
    )
    if folds is not None and not study:
        raise InputError("--folds is for the experiments. Add --study, or leave --folds out.")
    folds, seed = parse_folds(folds, default=3), whole_number("seed", seed, 0, 2**32 - 1)
    folder, parses = output_folder(output, store), None if store is None else Store.at(store)
    with Job(options, seed) as job:
        # The parser reads letter case.
        data = job.read(inputs, "required", lowercase=False)
        (names, classes), texts = data.classes(), unpack(data.corpus.read(0, len(data.corpus)))
        if settings.min_df > len(texts):
            raise InputError(
                f"min_df is {settings.min_df:,}, but there are only {len(texts):,} documents. "
                "Lower --min-df, or add documents."
            )
        experiments = Study(job, store, data, texts, folds, seed) if study else None
        matches, parsed = parse_corpus(job.cluster, parses, texts, model) if model else (None, 0)
        with job.progress.stage("subsume"):
            source = Source(tokenize(texts), settings.ngrams, matches)
            selection = select_features(source, classes, settings)
            phrases = rank_phrases(texts, source, names.tolist(), classes, selection)
        used = {
            "inputs": [without_secrets(os.fspath(path)) for path in paths_of(inputs)],
            "patterns": settings.patterns,
            "spacy_model": model,
            "ngrams": show_ngrams(settings.ngrams),
            "delta": settings.delta,
            "min_df": settings.min_df,
            "top_n": settings.top_n,
            "stop_words": stop_words,
            "study": bool(study),
            "folds": folds if study else None,
            **asdict(job.read_options),
        }
        result = job.result(
            data.report,
            classes=names.tolist(),
            documents_parsed=parsed,
            features=len(selection.features),
            features_kept=int(selection.kept.sum()),
            types=[asdict(each) for each in count_types(selection)],
            phrases=[{**vars(each), "example": each.example._asdict()} for each in phrases],
            study=experiments.run(selection, settings) if experiments else None,
            settings=used,
            corpus_sha256=data.corpus.digest(0, len(texts)),
            versions=versions("spacy") | {"parser": parser.model_key(model)}
            if model
            else versions(),
            output=str(folder),
        )
        write_subsumption(folder, result)
        return result


def _model(patterns: bool | None, named: Place | None) -> str | None:
    """The spaCy model that finds the patterns, if any. One that was asked for must be there."""
    if patterns is not None and not patterns:
        if named:
            raise InputError("--spacy-model finds patterns, so it does not go with --no-patterns.")
        return None
    model = parser.choose_model(named)
    try:
        parser.model_key(model)
    except InputError:
        if patterns or parser.is_named(named):
            raise
        checks.warn(_NO_PATTERNS)
        return None
    return model
