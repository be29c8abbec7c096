"""Testing a model, and gathering what its report shows."""
