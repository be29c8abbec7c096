"""A model with what NumPy alone cannot give it: a compiled look-up, and its encoder."""

import sys
from functools import cached_property
from typing import Any

import numpy as np

from dask_sk.inference import Model
from dask_sk.inference.text import CodePoints, unpack
from dask_sk.learn.encoder import Encoder, load_encoder
from dask_sk.options.registry import FAMILIES

# What the compiled look-up takes for each feature: 16 bytes, in a table that is 60% full.
LOOK_UP_BYTES = 27
# NumPy gets through this many characters in the time that loading numba takes, and spends as long
# on starting a document as on the second number.
_LOADING_CHARACTERS, _DOCUMENT_CHARACTERS = 700_000, 200


class CompiledModel(Model):
    """A `Model` that gives the same answers many times faster, and can run an encoder.

    It answers with NumPy until it has been given enough text to repay loading numba.
    """

    _characters = 0

    @cached_property
    def encoder(self) -> Encoder | None:
        return load_encoder(self.header.encoder) if self.header.encoder else None

    @cached_property
    def adder(self) -> Any:
        """The compiled `add_features` of its kernel's family, if there is one."""
        return FAMILIES[self.header.feature_map.family]["adder"](self)

    def embed(self, lines: bytes) -> np.ndarray:
        assert self.encoder
        return self.encoder.embed(unpack(lines))

    def add_features(self, documents: CodePoints, totals: tuple[np.ndarray, ...]) -> None:
        self._characters += len(documents.codes) + _DOCUMENT_CHARACTERS * len(documents.lengths)
        is_repaid = self._characters > _LOADING_CHARACTERS or "numba" in sys.modules
        if is_repaid and self.adder:
            self.adder.add_features(documents, totals)
        else:
            super().add_features(documents, totals)
