"""A model with what NumPy alone cannot give it: a compiled look-up, and its encoder."""

import sys
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from dask_sk.inference import Model
from dask_sk.inference.text import CodePoints, unpack
from dask_sk.learn.encoder import Encoder, load_encoder

if TYPE_CHECKING:
    from dask_sk.learn.adding import Adder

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
    def adder(self) -> "Adder | None":
        """The compiled look-up, which serves only the kernels that count n-grams."""
        from dask_sk.features.ngrams import counts_ngrams
        from dask_sk.learn.adding import Adder

        return Adder(self, LOOK_UP_BYTES) if counts_ngrams(self.header.feature_map) else None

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
