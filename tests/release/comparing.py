"""Whether a result still holds all that a recorded one held."""

import pytest

# These depend on the machine, the solver's path or the plan's estimates, so only their types hold.
MEASURED = {
    *("seconds", "build_seconds", "total_seconds", "versions", "passes", "residual", "reason"),
    *("files", "bytes", "sections", "disk_bytes", "memory_bytes", "build_memory_bytes"),
    *("shards", "spacy_model"),
}
# 0.1.0 widened a class's n-grams in documents of other classes, which was wrong.
CORRECTED = {".phrases.mixed", ".phrases.neg", ".phrases.pos"}


def but_the_blank(answers):
    """Of `record.answers`. Releases before format 3 could be sure of the last text, a blank."""
    return {key: each[:-1] if key == "predict_proba" else each for key, each in answers.items()}


def assert_holds(actual, recorded, path="", exact=True):
    """It may have gained keys, and a list may go on past its recorded start."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert key in actual, f"{path}.{key} is gone"
            is_fixed = key not in MEASURED and f"{path}.{key}" not in CORRECTED
            assert_holds(actual[key], value, f"{path}.{key}", exact and is_fixed)
    elif isinstance(recorded, list):
        assert len(actual) >= len(recorded), path
        assert bool(actual) == bool(recorded), path
        for at, value in enumerate(recorded):
            assert_holds(actual[at], value, f"{path}[{at}]", exact)
    else:
        assert type(actual) is type(recorded), path
        if isinstance(recorded, float):
            recorded = pytest.approx(recorded, rel=1e-4, abs=1e-6)
        assert not exact or actual == recorded, path
