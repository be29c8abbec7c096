import os

import pytest


@pytest.fixture(scope="session")
def spacy_model():
    model = os.environ.get("DASK_SK_SPACY_MODEL")
    if not model:
        pytest.skip("set DASK_SK_SPACY_MODEL to the name or path of en_core_web_sm")
    return model
