"""The stop lists. An n-gram made only of stop words is not a feature."""

from collections.abc import Collection

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from dask_sk.errors import InputError
from dask_sk.options.groups import STOP_LISTS
from dask_sk.subsumption.parser import import_spacy
from dask_sk.subsumption.tokens import fold

NEGATIONS = frozenset(
    {"no", "not", "n't", "never", "neither", "nor", "none", "nobody", "noone", "nothing"}
    | {"nowhere", "without", "cannot", "cant", "couldnt", "hasnt"}
)
# What our tokeniser leaves of "it's", "can't" or "didn't", and scikit-learn's list lacks.
CONTRACTION_PARTS = frozenset({"'s", "'m", "'d", "'ll", "'re", "'ve", "ca", "wo", "does", "did"})


def stop_list(choice: str | Collection[str] | None) -> frozenset[str]:
    """Give the list with one of the names in `STOP_LISTS`, or the caller's own words."""
    if isinstance(choice, str | None):
        match choice:
            case "default":
                return (ENGLISH_STOP_WORDS | CONTRACTION_PARTS) - NEGATIONS
            case "sklearn":
                return ENGLISH_STOP_WORDS
            case "spacy":
                return frozenset(import_spacy().util.get_lang_class("en").Defaults.stop_words)
            case "none" | None:
                return frozenset()
    elif isinstance(choice, Collection) and all(isinstance(word, str) for word in choice):
        return frozenset(map(fold, choice))
    names = ", ".join(STOP_LISTS)
    raise InputError(f"stop_words is {choice!r:.60}. Give one of {names}, or a list of words.")
