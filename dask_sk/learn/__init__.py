"""Learners, calibration and the model."""
