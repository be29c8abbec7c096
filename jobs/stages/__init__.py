"""The steps of a job around its kernel: reading, fitting, predicting and parsing."""
