"""From a training set to a model."""
