"""The scikit-learn estimators."""

from dask_sk.estimators.classifiers import KernelDiscriminantAnalysis, StringKernelKDA, load_model

__all__ = ["KernelDiscriminantAnalysis", "StringKernelKDA", "load_model"]
