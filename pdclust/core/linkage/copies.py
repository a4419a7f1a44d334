"""Equal rows. R merges each with its first copy before anything else, so a tree needs only the distinct ones."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .forest import Merges


class Copies(NamedTuple):
    distinct: Array  # the first of each kind of row, in order
    head: Array  # by row: the first that equals it

    @classmethod
    def of(cls, values: Array) -> Copies:
        fingerprints = np.einsum("ij,j->i", values, np.sqrt(np.arange(values.shape[1]) + np.pi))
        if np.diff(np.sort(fingerprints)).all():
            return cls(np.arange(len(values)), np.arange(len(values)))
        _, firsts, kind = np.unique(fingerprints, return_index=True, return_inverse=True)
        if not np.array_equal(values, values[firsts[kind]]):  # two kinds share a fingerprint
            _, firsts, kind = np.unique(values, return_index=True, return_inverse=True, axis=0)
        return cls(np.sort(firsts), firsts[kind.ravel()])

    @property
    def sizes(self) -> Array:
        return np.bincount(self.head)[self.distinct] * 1.0

    def before(self, later: Merges) -> Merges:
        """The merges of the copies, and then those of the distinct rows."""
        copies = np.flatnonzero(self.head != np.arange(len(self.head)))
        copies = copies[np.argsort(self.head[copies], kind="stable")]
        early = self.head[copies], copies, np.zeros(len(copies)), np.arange(len(copies)) < len(copies) - 1
        first, second = self.distinct[later.first], self.distinct[later.second]
        return Merges(*map(np.append, early, (first, second, later.height, later.tied)))
