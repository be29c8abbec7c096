"""The zarr layout of stores and models."""
