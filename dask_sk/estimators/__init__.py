"""The scikit-learn estimators."""

from dask_sk.estimators.classifiers import StringKernelKDA
from dask_sk.estimators.loading import load_model
from dask_sk.estimators.precomputed import KernelDiscriminantAnalysis

# Release 0.1.0 had these here, and its pickles say so.
__all__ = ["KernelDiscriminantAnalysis", "StringKernelKDA", "load_model"]
