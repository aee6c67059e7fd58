"""Few sets that together hold every point."""

import numpy as np
from scipy.sparse import csr_array

from ...schemas.arrays import Array


def choose_sets(sets: list[Array], worth: list[Array], sweep_order: Array) -> list[int]:
    """Take the first point still uncovered, and of the sets that hold it, the one that adds most.

    Sweeping lays photos edge to edge like tiles. Always taking the largest gain instead would
    scatter them, and leave holes between that each cost one more photo.
    """
    if not sets:
        return []
    count = len(sweep_order)
    starts = np.r_[0, np.cumsum([len(points) for points in sets])]
    members = np.concatenate(sets)
    holders = csr_array((np.ones(len(members), bool), members, starts), (len(sets), count)).tocsc()
    covered = np.zeros(count, np.int16)
    chosen = []
    for chunk in np.array_split(sweep_order, count // 512 + 1):
        chunk = chunk[holders.indptr[chunk + 1] > holders.indptr[chunk]]
        while len(chunk := chunk[covered[chunk] == 0]):
            candidates = holders.indices[holders.indptr[chunk[0]] : holders.indptr[chunk[0] + 1]]
            best = max(candidates.tolist(), key=lambda s: worth[s][covered[sets[s]] == 0].sum())
            covered[sets[best]] += 1
            chosen.append(best)
    kept = []
    for number in chosen:
        if (covered[sets[number]] > 1).all():
            covered[sets[number]] -= 1
        else:
            kept.append(number)
    return sorted(kept)
