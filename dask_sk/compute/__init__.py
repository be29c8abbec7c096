"""The compiled loops: tile counting, products and lanes."""
