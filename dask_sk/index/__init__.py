"""Indexes of features, and their compiled loops: counting tiles and multiplying vectors."""
