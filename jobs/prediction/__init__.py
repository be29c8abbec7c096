"""Applying a model to files, or to a dask Series."""
