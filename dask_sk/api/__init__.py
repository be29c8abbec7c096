"""Each command's work, and in `functions` the Python interface to it."""
