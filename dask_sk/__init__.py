"""Exact string-kernel text classification on corpora larger than memory."""

__version__ = "0.1.0"
