import os

import pytest

from dask_sk.subsumption import parser


@pytest.fixture(scope="session")
def spacy_model():
    model = os.environ.get("DASK_SK_SPACY_MODEL")
    if not model:
        pytest.skip("set DASK_SK_SPACY_MODEL to the name or path of en_core_web_sm")
    return model


@pytest.fixture
def parsed_texts(monkeypatch):
    """Every text that the real parser is given in this process."""
    seen, parse = [], parser.parse

    def recording(texts, model):
        seen.extend(texts)
        return parse(texts, model)

    monkeypatch.setattr(parser, "parse", recording)
    return seen
