"""Task graphs, clusters and plans: the only code that schedules work."""
