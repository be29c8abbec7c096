"""Krylov methods over an Operator. They know nothing of texts or labels."""
