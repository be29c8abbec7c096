"""Feature subsumption: the analysis of a corpus's phrases, and the paper's experiments."""

from dataclasses import replace

from scipy import sparse

from dask_sk.errors import InputError
from dask_sk.evaluation import diagnostics
from dask_sk.jobs.reading import job_result, read_documents
from dask_sk.jobs.runtime.session import Session
from dask_sk.options.commands import SUBSUMPTION_FOLDS, SubsumeCommand
from dask_sk.options.paths import Inputs, Place
from dask_sk.reports.report import record, report_folder
from dask_sk.results import SubsumeResult
from dask_sk.storage.work import passing
from dask_sk.subsumption import parser
from dask_sk.subsumption.counting import count_corpus
from dask_sk.subsumption.parsing import index_parses
from dask_sk.subsumption.phrases import count_types, rank_phrases
from dask_sk.subsumption.report import write_subsumption
from dask_sk.subsumption.selection import select_counted
from dask_sk.subsumption.stop_words import stop_list
from dask_sk.subsumption.study import plan_study

_NO_PATTERNS = (
    f"Using n-grams alone, because patterns need spaCy and its model {parser.DEFAULT_MODEL}. "
    "Install them with: pip install 'spacy==3.8.*' && python -m spacy download "
    f"{parser.DEFAULT_MODEL}\nOr say --no-patterns."
)


def subsume(session: Session, options: SubsumeCommand, *inputs: Inputs) -> SubsumeResult:
    model = _model(options.features.patterns, options.features.spacy_model)
    features = replace(options.features, patterns=bool(model), spacy_model=model)
    folds = options.folds or SUBSUMPTION_FOLDS if options.study else None
    stop_list(features.stop_words)  # spaCy's may be missing, which must be said before any work
    folder = report_folder(options.output, inputs, options.store)
    read = read_documents(session, options, inputs, "required")
    data = read.training_set()
    if features.min_df > len(data.corpus):
        raise InputError(
            f"min_df is {features.min_df:,}, but there are only {len(data.corpus):,} documents. "
            "Lower --min-df, or add documents."
        )
    seed = options.reading.seed
    study = plan_study(session, data, data.published_folds(folds, seed)) if folds else None
    parses, parsed = index_parses(session, data.corpus, model) if model else (None, 0)
    with passing(session.store) as store:
        counted = count_corpus(session, store, data, features, parses)
        with session.progress.stage("phrases"):
            presence = counted.presence() if study else sparse.csr_array((0, 0))
            found = counted.features, presence, counted.counts
            selection = select_counted(*found, data.split.labels, features)
            phrases = rank_phrases(counted.examples, data.classes.tolist(), data.split, selection)
    experiments = study.run(session, selection, features) if study else None
    used = replace(options, features=features, folds=folds)
    result: SubsumeResult = {
        **job_result(session, read.report),
        "classes": data.classes.tolist(),
        "documents_parsed": parsed,
        "features": len(selection.features),
        "features_kept": int(selection.kept.sum()),
        "types": count_types(selection),
        "phrases": phrases,
        "study": experiments,
        **record(inputs, used, data.corpus, folder, *["spacy"] * bool(model)),
    }
    if model:
        result["versions"]["parser"] = parser.model_key(model)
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
        diagnostics.warn(_NO_PATTERNS)
        return None
    return model
