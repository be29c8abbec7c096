"""The mathematics of exact search: bounds, joins, and what is kept of their pairs."""
