"""A stored kernel as a dask array."""

from typing import Any

import numpy as np

from dask_sk.storage.view import KernelView


def as_dask_array(view: KernelView) -> Any:
    """A chunk for each pair of partitions, read and checked when it is computed."""
    import dask.array

    sides = (view.manifest.partitions, view.manifest.columns)
    return dask.array.map_blocks(
        _Blocks(view),
        chunks=tuple(tuple(partition.documents for partition in side) for side in sides),
        dtype=view.dtype,
        meta=np.empty((0, 0), view.dtype),
        token="kernel",
    )


class _Blocks:
    def __init__(self, view: KernelView) -> None:
        self._view = view

    def __call__(self, block_id: tuple[int, int]) -> np.ndarray:
        return self._view.block(*block_id)
