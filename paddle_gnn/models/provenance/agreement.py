"""Whether the hashes of two lists of nodes agree more often than luck explains."""

import math

import numpy as np


def beyond_chance(hits: np.ndarray, chance: float, share: float) -> bool:
    """Whether luck cannot explain the ``hits``, and they cover that ``share`` of what it misses."""
    expected = chance * len(hits)
    luck = 5 * math.sqrt(expected * (1 - chance))
    return bool(hits.sum() - expected > max(luck, share * (len(hits) - expected)))


def twin_share(keys: np.ndarray) -> float:
    """How often a node has a look-alike. A node of another such graph would as often."""
    counts = np.unique(keys, return_counts=True)[1]
    return float(counts[counts > 1].sum() / max(len(keys), 1))


def features_agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether most of our keys that are still among theirs are in the same place there."""
    kept = np.isin(ours, theirs)
    counts, total = np.unique(ours[kept], return_counts=True)[1], int(kept.sum())
    chance = int(counts @ (counts - 1)) / max(total * (total - 1), 1)
    return beyond_chance((ours == theirs)[kept], chance, 0.5)


def clear_kappa(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Cohen's kappa, or 0 unless it is 4 standard errors above that (Fleiss et al. 1969)."""
    if not len(ours):
        return 0.0
    kinds, codes = np.unique(np.append(ours, theirs), return_inverse=True)
    p, q = (np.bincount(each, minlength=len(kinds)) / len(ours) for each in np.split(codes, 2))
    chance = float(p @ q)
    variance = max(chance + chance**2 - float(p * q @ (p + q)), 0) / len(ours)
    excess = np.mean(ours == theirs) - chance
    return float(excess / (1 - chance)) if excess > 4 * variance**0.5 else 0.0
