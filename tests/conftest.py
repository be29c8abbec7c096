import json
import os
import subprocess
import sys
from typing import NamedTuple

import pytest
from corpora import make_ratings, make_reviews, make_tagged, write_csv
from hypothesis import settings
from typer.testing import CliRunner

import dask_sk
from dask_sk.cli.app import app

# A model records its date, and tests compare models byte for byte.
os.environ["SOURCE_DATE_EPOCH"] = "1700000000"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def reviews(tmp_path):
    return write_csv(tmp_path / "reviews.csv", make_reviews(240))


@pytest.fixture(scope="session")
def two_classes(tmp_path_factory):
    """A saved model of 'neg' and 'pos', with the defaults."""
    folder = tmp_path_factory.mktemp("two-classes")
    dask_sk.train(write_csv(folder / "in.csv", make_reviews(120)), model=folder / "model")
    return folder / "model"


@pytest.fixture
def ratings(tmp_path):
    rows = list(zip(*make_ratings(150), strict=True))
    return write_csv(tmp_path / "ratings.csv", rows, ("text", "stars"))


@pytest.fixture
def tagged(tmp_path):
    rows = [(text, ";".join(tags)) for text, tags in zip(*make_tagged(150), strict=True)]
    return write_csv(tmp_path / "tagged.csv", rows, ("text", "tags"))


@pytest.fixture(scope="session")
def spacy_model():
    model = os.environ.get("DASK_SK_SPACY_MODEL")
    if not model:
        pytest.skip("set DASK_SK_SPACY_MODEL to the name or path of en_core_web_sm")
    return model


@pytest.fixture
def cli():
    """Run a command in this process, on threads in place of the default worker processes."""

    def run(*words, stdin=None):
        how = {"obj": {"starts_workers": False}, "catch_exceptions": False}
        result = CliRunner().invoke(app, list(map(str, words)), stdin, **how)
        return Ran(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture(scope="session")
def shell():
    """Run a command in a process of its own, as a user does."""

    def run(*words, stdin=None, **options):
        command = [sys.executable, "-m", "dask_sk", *map(str, words)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, **options)
        return Ran(done.returncode, done.stdout, done.stderr)

    return run
