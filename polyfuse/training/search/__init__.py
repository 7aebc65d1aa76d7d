"""Looks for the best set of members and the best combiner, on opinions that are already known."""
