"""Feature subsumption (Riloff, Patwardhan and Wiebe, 2006), with no knowledge of dask or zarr."""
