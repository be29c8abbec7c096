"""Exact string-kernel text classification on corpora larger than memory."""

import lazy_loader

from dask_sk import compat, errors  # noqa: F401

__version__ = "0.2.0"

# The exports in __init__.pyi load on first use, so that workers and `--help` start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

compat.install()
