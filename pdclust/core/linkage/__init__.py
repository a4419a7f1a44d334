"""Hierarchical clustering. :mod:`.routes` chooses among the algorithms."""
