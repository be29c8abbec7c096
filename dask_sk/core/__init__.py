"""The mathematics: NumPy arrays in and out, with no knowledge of dask or zarr."""
