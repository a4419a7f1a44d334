"""The state of an agglomeration. A cluster goes by the position of one of its points, its name."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array, padded
from ..jit import helper, inlined

ROUNDING = 1 + 2.0**-50  # squares this close can have the same root
TIE = 1e-11  # dissimilarities this close, relatively, are equal but for rounding
# Forest.status: merges made; the tie order is in doubt; some cluster has had tied neighbours; pairs measured.
STAGE, DOUBT, CLOSE, WORK = range(4)
FRESH = -1


class Rule(NamedTuple):
    """How clusters merge, and which of equally near pairs goes first.

    Cluster i looks only at the clusters j > i. The pair with the lowest i, and then the lowest j, wins a tie.
    """

    method: int
    beta: float
    keep_first: bool  # the merged cluster takes the name i, not j
    prefer_last: bool  # the highest i and j win instead
    sticky: bool  # R: a cluster keeps its neighbour until another is strictly nearer
    crowd: int  # R searches afresh at once; with more searches due than this, they are put off
    exact: int  # a pair with more points than this is measured by its centroids
    copies: bool = False  # the sizes count equal rows of the input, not frequencies


class Merges(NamedTuple):
    """A tree: at each stage the cluster named ``second`` joins the one named ``first``, its lowest point."""

    first: Array
    second: Array
    height: Array
    tied: Array


class Forest(NamedTuple):
    size: Array  # by name: the frequencies of its points
    points: Array  # how many it has
    inner: Array  # the sum of its inner dissimilarities, for the method "within"
    born: Array  # the number of merges made when it formed
    left: Array  # the stage at which it joined another, or n
    near: Array  # its nearest later cluster
    gap: Array  # the dissimilarity to that one; a lower bound if stale
    rest: Array  # at most its dissimilarity to any other later cluster, and at least gap
    stale: Array  # FRESH, or the number of merges made when its neighbour went
    close: Array  # another cluster may be as near
    winners: Array  # a tournament over gap
    keep: Array  # by stage
    gone: Array
    height: Array
    tied: Array
    status: Array
    found: Array  # what a store reports: names
    values: Array  # and dissimilarities
    followers: Array

    @classmethod
    def of(cls, size: Array) -> Forest:
        n = len(size)
        leaves = 1 << n.bit_length()
        born, keep, gone, found, followers = np.zeros((5, n), np.int64)
        inner, height, values, rest = np.zeros((4, n))
        return cls(
            size=size.copy(), points=np.ones(n, np.int64), inner=inner, born=born, left=np.full(n, n),
            near=np.full(padded(n, 16), -1, np.int32), gap=np.full(leaves, np.inf), stale=np.full(n, FRESH),
            rest=rest, close=np.zeros(n, bool),
            winners=np.tile(np.arange(leaves), 2), keep=keep, gone=gone, height=height,
            tied=np.zeros(n, bool), status=np.zeros(4, np.int64), found=found, values=values, followers=followers,
        )  # fmt: skip

    def with_own_buffers(self) -> Forest:
        return self._replace(found=np.empty_like(self.found), values=np.empty_like(self.values))


@inlined
def reach(d: float) -> float:
    """The greatest dissimilarity that ties with d."""
    return d + TIE * abs(d)


@helper
def play(winners: Array, gap: Array, prefer_last: bool, node: int) -> None:
    """Decide one match of the tournament."""
    a, b = winners[2 * node], winners[2 * node + 1]
    winners[node] = b if gap[b] < gap[a] or (prefer_last and gap[b] == gap[a]) else a


@helper
def replay_matches(winners: Array, gap: Array, prefer_last: bool, k: int) -> None:
    """Update the tournament after a change of ``gap[k]``."""
    node = (len(gap) + k) // 2
    while node:
        play(winners, gap, prefer_last, node)
        node //= 2


@helper
def join_members(chain: Array, head: Array, left: Array, keep: int, gone: int) -> None:
    """Join two lists of points. Each stays in the order in which its points joined others, its name last."""
    a, b, last = head[keep], head[gone], -1
    while b >= 0:
        if left[a] < left[b]:
            point, a = a, chain[a]
        else:
            point, b = b, chain[b]
        if last < 0:
            head[keep] = point
        else:
            chain[last] = point
        last = point
    chain[last] = a


@helper
def list_members(chain: Array, head: Array, k: int, out: Array) -> int:
    point, count = head[k], 0
    while point >= 0:
        out[count] = point
        point, count = chain[point], count + 1
    return count


@helper
def find(root: Array, k: int) -> int:
    """The root of k in a union-find forest."""
    while root[k] != k:
        root[k] = root[root[k]]
        k = root[k]
    return k
