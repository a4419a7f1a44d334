"""Discriminant analysis and stepwise selection, from moments alone."""
