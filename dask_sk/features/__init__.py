"""A FeatureMap's features, extracted by compiled loops: as an index, as trees, or to score."""
