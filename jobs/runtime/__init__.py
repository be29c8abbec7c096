"""The Session: its cluster, its graphs, its progress and what it keeps on workers."""
