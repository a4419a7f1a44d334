"""Divisive clustering of variables, as in SAS PROC VARCLUS."""
