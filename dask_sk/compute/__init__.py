"""What compiled loops are made of: the compiler's settings, vector lanes, hash tables, sums."""
