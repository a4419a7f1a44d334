"""Importing this module gives Dask DataFrames their ``.clust``, whichever library was imported first."""

from .accessor import Clust
from .options import extra

extra("dask.dataframe.extensions", "dask").register_dataframe_accessor("clust")(Clust)
