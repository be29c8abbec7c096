"""Feature subsumption (Riloff, Patwardhan and Wiebe, 2006). Nothing else in dask-sk imports it."""
