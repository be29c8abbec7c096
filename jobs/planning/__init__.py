"""How a job lies in its store, which form it gets, and whether it fits."""
