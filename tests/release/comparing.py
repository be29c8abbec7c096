"""Whether an estimator's answers still hold all that recorded ones held."""

import pytest


def but_the_blank(answers):
    """Drop the probabilities of the last text, a blank, which were wrong before format 3."""
    return {key: each[:-1] if key == "predict_proba" else each for key, each in answers.items()}


def assert_holds(actual, recorded, path=""):
    """It may have gained keys, and a list may go on past its recorded start."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert key in actual, f"{path}.{key} is gone"
            assert_holds(actual[key], value, f"{path}.{key}")
    elif isinstance(recorded, list):
        assert len(actual) >= len(recorded), path
        assert bool(actual) == bool(recorded), path
        for at, value in enumerate(recorded):
            assert_holds(actual[at], value, f"{path}[{at}]")
    else:
        assert type(actual) is type(recorded), path
        if isinstance(recorded, float):
            recorded = pytest.approx(recorded, rel=1e-4, abs=1e-6)
        assert actual == recorded, path
