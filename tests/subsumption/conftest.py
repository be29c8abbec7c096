import pytest

from dask_sk.subsumption import parser


@pytest.fixture
def parsed_texts(monkeypatch):
    """Every text that the real parser is given in this process."""
    seen, parse = [], parser.parse

    def recording(texts, model):
        seen.extend(texts)
        return parse(texts, model)

    monkeypatch.setattr(parser, "parse", recording)
    return seen
