"""Applying a model: read its weights, extract features, score, and give probabilities.

It imports only NumPy and the standard library, and itself by relative names, so that it can be
copied into another package.
"""

from .feature_map import FeatureMap, Ngrams, each_n, show_ngrams
from .files import read_model
from .gapped import GappedMap
from .header import EncoderName, ModelHeader
from .model import Model, Projected
from .rule import LabelRule, NumberRule, Rule
from .weights import WeightTable

__all__ = [
    "EncoderName",
    "FeatureMap",
    "GappedMap",
    "LabelRule",
    "Model",
    "ModelHeader",
    "Ngrams",
    "NumberRule",
    "Projected",
    "Rule",
    "WeightTable",
    "each_n",
    "read_model",
    "show_ngrams",
]
