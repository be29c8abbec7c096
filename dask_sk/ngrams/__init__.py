"""From texts to features: preparation, hashing, the kernels, the index and weighting."""
