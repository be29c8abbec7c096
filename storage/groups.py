"""The groups that make a folder of arrays a Zarr hierarchy. dask-sk itself never reads them."""

from collections.abc import Mapping

from dask_sk.inference.sealed import METADATA
from dask_sk.storage.folder import Folder

GROUP = b'{"zarr_format": 3, "node_type": "group"}\n'


def make_group(folder: Folder, key: str) -> None:
    """Make a group and those above it, from the top, so that one vouches for its parents."""
    if not folder.has(file := f"{key}/{METADATA}".lstrip("/")):
        if key:
            make_group(folder, parent_of(key))
        folder.write(file, GROUP)


def add_missing_groups(folder: Folder) -> None:
    """Add groups to a store of format 1. That of the partitions comes last, to mark the end."""
    if not folder.has(f"partitions/{METADATA}"):
        parents = set(map(parent_of, arrays_among(folder.sizes())))
        for key in sorted(parents, key="partitions".__eq__):
            make_group(folder, key)


def arrays_among(sizes: Mapping[str, int]) -> set[str]:
    """The keys of the arrays in a listing. A group has members, or else is as we wrote it."""
    nodes = {parent_of(key): size for key, size in sizes.items() if key.endswith(f"/{METADATA}")}
    leaves = nodes.keys() - set(map(parent_of, nodes))
    return {key for key in leaves if nodes[key] != len(GROUP) and "/." not in f"/{key}"}


def parent_of(key: str) -> str:
    return key.rpartition("/")[0]
