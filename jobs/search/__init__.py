"""Exact search by the normalised kernel: its tasks, and the choice of a method."""
