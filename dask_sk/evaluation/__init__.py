"""Folds, tuning, metrics, the baseline and the study's design."""
