"""Slow, plain versions of the algorithms, written from their definitions."""

from itertools import combinations

import numpy as np


def distances(x, squared=False):
    """Euclidean, with the squares added in column order."""
    total = np.zeros((len(x), len(x)))
    for column in np.asarray(x, float).T:
        total += (column[:, None] - column) ** 2
    return total if squared else np.sqrt(total)


UPDATES = {
    "single": lambda a, b, d, ni, nj, nk: np.minimum(a, b),
    "complete": lambda a, b, d, ni, nj, nk: np.maximum(a, b),
    "average": lambda a, b, d, ni, nj, nk: (ni * a + nj * b) / (ni + nj),
    "mcquitty": lambda a, b, d, ni, nj, nk: (a + b) / 2,
    "median": lambda a, b, d, ni, nj, nk: ((a + b) - d / 2) / 2,
    "centroid": lambda a, b, d, ni, nj, nk: (ni * a + nj * b - ni * nj * d / (ni + nj)) / (ni + nj),
    "ward": lambda a, b, d, ni, nj, nk: ((ni + nk) * a + (nj + nk) * b - nk * d) / (ni + nj + nk),
}


def linkage(matrix, method, ties="r"):
    """Rows of (first, second, height, tied), from the whole matrix at every stage."""
    n, d, size = len(matrix), matrix.copy(), np.ones(len(matrix))
    later = np.triu(np.ones((n, n), bool), 1)

    def search(k):
        return np.where(later[k], d[k], np.inf).argmin()

    near, merges = np.array([search(k) for k in range(n)]), []
    for _ in range(n - 1):
        open_pairs = np.where(later, d, np.inf)
        least = open_pairs.min()
        equal = [tuple(pair) for pair in np.argwhere(open_pairs == least)]
        if ties == "r":
            i, j = equal[0][0], near[equal[0][0]]
        else:
            i, j = (min if ties == "sas" else max)(equal, key=lambda pair: pair[::-1])
        merges.append((i, j, least, (open_pairs <= least * (1 + 1e-11)).sum() > 1))
        remembered = d[np.arange(n), near]
        d[i] = d[:, i] = UPDATES[method](d[i], d[j], least, size[i], size[j], size)
        size[i] += size[j]
        later[j] = later[:, j] = False
        for k in np.flatnonzero((near == i) | (near == j) | (later[:, i] & (d[:, i] < remembered))):
            near[k] = search(k) if near[k] in (i, j) else i
    return np.array(merges)


def linkage_by_definition(matrix, between):
    """Sorted heights, where ``between`` takes the matrix and the members of two clusters."""
    clusters, heights = [[k] for k in range(len(matrix))], []
    while len(clusters) > 1:
        height, a, b = min((between(matrix, a, b), a, b) for a, b in combinations(clusters, 2))
        clusters = sorted([c for c in clusters if c not in (a, b)] + [sorted(a + b)])
        heights.append(height)
    return heights


def diana(matrix):
    """The diameter and members of each cluster that is split."""
    splits, waiting = [], [list(range(len(matrix)))]
    while waiting:
        rest = waiting.pop()
        splits.append((matrix[np.ix_(rest, rest)].max(), tuple(rest)))
        splinter = [rest.pop(np.argmax([sum(matrix[k, rest]) for k in rest]))]
        while len(rest) > 1:
            gains = [sum(matrix[k, rest]) / (len(rest) - 1) - sum(matrix[k, splinter]) / len(splinter) for k in rest]
            if max(gains) <= 0:
                break
            splinter = sorted([*splinter, rest.pop(np.argmax(gains))])
        waiting += [side for side in (rest, splinter) if len(side) > 1]
    return sorted(splits)


def lloyd(x, centres, weight=None):
    """Labels, centres and the number of passes. None if a cluster empties."""
    weight, passes = np.ones(len(x)) if weight is None else weight, 0
    while True:
        labels, passes = (
            np.array([sum((x[:, d] - c[d]) ** 2 for d in range(len(c))) for c in centres]).argmin(axis=0),
            passes + 1,
        )
        if len(set(labels)) < len(centres):
            return None
        moved = np.array([np.average(x[labels == c], 0, weight[labels == c]) for c in range(len(centres))])
        if np.array_equal(moved, centres):
            return labels, centres, passes
        centres = moved


def explained(matrix, members, centroid):
    sub = matrix[np.ix_(members, members)]
    return sub.sum() / len(members) if centroid else np.linalg.eigvalsh(sub)[-1]


def varclus_search(matrix, labels, passes, centroid, scope=None):
    """Try every variable in every cluster."""
    labels = labels.copy()
    scope = range(labels.max() + 1) if scope is None else scope

    def total(labels):
        return sum(explained(matrix, np.flatnonzero(labels == c), centroid) for c in scope)

    for _ in range(passes):
        before = labels.copy()
        for j in range(len(labels)):
            own = labels[j]
            if own in scope and (labels == own).sum() > 1:
                best, target = total(labels), own
                for c in scope:
                    labels[j] = c
                    if (trial := total(labels)) > best + 1e-9 * matrix[j, j]:
                        best, target = trial, c
                labels[j] = target
        if (labels == before).all():
            break
    return labels


def varclus_step(matrix, labels, c, passes, hierarchy):
    """Split cluster c by its principal components, then sort and search. None if one side is empty."""
    members, labels, new = np.flatnonzero(labels == c), labels.copy(), labels.max() + 1
    sub = matrix[np.ix_(members, members)]
    second, first = np.linalg.eigh(sub)[1][:, -2:].T
    t = np.angle(((first + 1j * second) ** 4).sum()) / 4
    stay, leave = (
        (sub @ b) ** 2 / (b @ sub @ b)
        for b in (first * np.cos(t) + second * np.sin(t), second * np.cos(t) - first * np.sin(t))
    )
    labels[members[leave >= stay] if len(members) > 2 else members[0]] = new
    if len(set(labels)) <= new:
        return None
    scope = np.array([c, new] if hierarchy else range(new + 1))
    for _ in range(10):
        fits = []
        for k in scope:
            values, vectors = np.linalg.eigh(matrix[np.ix_(labels == k, labels == k)])
            fits.append((matrix[:, labels == k] @ vectors[:, -1]) ** 2 / values[-1])
        moved = np.where(np.isin(labels, scope), scope[np.argmax(fits, axis=0)], labels)
        if len(set(moved)) <= new:
            break
        labels = moved
    return varclus_search(matrix, labels, passes, False, scope.tolist())


def scatters(x, group):
    """Within and total cross-products, and the group means."""
    means = np.array([x[group == g].mean(axis=0) for g in np.unique(group)])
    inside, overall = x - means[np.unique(group, return_inverse=True)[1]], x - x.mean(axis=0)
    return inside.T @ inside, overall.T @ overall, means


def criterion(x, group, method):
    """A stepwise criterion of the columns of x, by direct solves."""
    (within, total, means), sizes = scatters(x, group), np.unique(group, return_counts=True)[1]
    e, q = len(x) - len(sizes), x.shape[1]
    if method == "wilks":
        return np.exp(np.linalg.slogdet(within)[1] - np.linalg.slogdet(total)[1])
    if method == "rao":
        return e * np.trace(np.linalg.solve(within, total - within))
    a, b = np.triu_indices(len(sizes), 1)
    d2 = e * ((means[a] - means[b]) * np.linalg.solve(within, (means[a] - means[b]).T).T).sum(axis=1)
    f = d2 * sizes[a] * sizes[b] * (e - q + 1) / ((sizes[a] + sizes[b]) * q * e)
    return {"mahalanobis": d2.min(), "smallest_f": f.min(), "unexplained": (4 / (4 + d2)).sum()}[method]
