"""The scikit-learn estimators."""

from dask_sk.estimators.learners import StringKernelKDA
from dask_sk.estimators.precomputed import KernelDiscriminantAnalysis

# Pickles of version 1 look for these here.
__all__ = ["KernelDiscriminantAnalysis", "StringKernelKDA"]
