"""Comparing tables with another program's figures, and running R."""
