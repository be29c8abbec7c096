"""The parts that can be chosen by name. A new one is a file, and a line here.

Each is imported when it is first used, so that `--help` can list them all and load none.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any

_load = cache(resolve_name)


class Registry(Mapping[str, Any]):
    def __init__(self, **places: str) -> None:
        self._places = places

    def __getitem__(self, name: str) -> Any:
        return _load(f"dask_sk.{self._places[name]}")

    def __contains__(self, name: object) -> bool:
        """Unlike a Mapping's own, it does not load the part."""
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


# Each takes a session, the command's options and its arguments.
COMMANDS = Registry(
    demo="api.demo:demo",
    train="api.train:train",
    predict="api.predict:predict",
    package="api.package:package",
    evaluate="api.evaluate:evaluate",
    explain="api.explain:explain",
    similar="api.similar:similar",
    suggest="api.suggest:suggest",
    study="api.study:study",
    subsume="subsumption.command:subsume",
    kernel="api.kernel:kernel",
    export="api.export:export",
    plan="api.plan:plan",
    status="api.stores:status",
    verify="api.stores:verify",
)
LEARNERS = Registry(
    kda="learn.kda:KDA",
    ridge="learn.linear:Ridge",
    svm="learn.linear:SVM",
)
# A form takes the first that it can run, of those that minimise a learner's loss.
SOLVERS = Registry(
    hinge_descent="solvers.descent:HingeDescent",
    ridge_descent="solvers.descent:RidgeDescent",
    lanczos="solvers.lanczos:LanczosSolver",
    gradients="solvers.hinge:GradientSolver",
)
TASKS = Registry(
    classify="evaluation.tasks:CLASSIFY",
    regress="evaluation.tasks:REGRESS",
    multilabel="evaluation.tasks:MULTILABEL",
)
FORMS = Registry(
    tiles="jobs.forms.tiles:TileForm",
    rows="jobs.forms.rows:RowForm",
    implicit="jobs.forms.implicit:ImplicitForm",
)
# What each family of kernels does in its own way.
FAMILIES = {
    "ngrams": Registry(
        index="index.postings:Index",
        indexer="features.indexing:index_ngrams",
        counter="features.indexing:ngram_counter",
        corpus_index="jobs.forms.indexing:ForestIndex",
        operator="jobs.forms.implicit:ImplicitOperator",
        adder="learn.adding:ngram_adder",
        phrases="learn.phrases:Phrases",
    ),
    "words": Registry(
        index="sequences.tiles:WordCounts",
        indexer="sequences.tiles:count_words",
        counter="sequences.tiles:WordCounter",
        corpus_index="sequences.indexing:WordIndex",
        operator="sequences.products:WordOperator",
        adder="sequences.adding:WordAdder",
        phrases="sequences.motifs:Motifs",
    ),
}
READERS = Registry(
    csv="readers.delimited:CSV",
    tsv="readers.delimited:TSV",
    jsonl="readers.json_files:JSON_LINES",
    json="readers.json_files:JSON",
    parquet="readers.arrow:PARQUET",
    arrow="readers.arrow:ARROW",
    xlsx="readers.xlsx:XLSX",
    review="readers.reviews:REVIEWS",
    fasta="readers.fasta:FASTA",
    fasttext="readers.plain:FASTTEXT",
    lines="readers.plain:LINES",
    documents="readers.plain:DOCUMENTS",
)
