"""The products of a world, drawn once on the host from its seed."""

import functools
import heapq
from typing import NamedTuple

import numpy as np


class World(NamedTuple):
    """float64 and read-only. Popularity is in standard deviations, whose size is traced."""

    gamma: np.ndarray  # [P, K]
    beta: np.ndarray  # [P, K]
    organic_popularity: np.ndarray  # [P]
    bandit_popularity: np.ndarray  # [P]


@functools.lru_cache(maxsize=16)
def draw_world(seed: int, products: int, dimensions: int, flips: int, normalize: bool) -> World:
    """The legacy generator, in this order, gives RecoGym's world bit for bit."""
    generator = np.random.RandomState(seed)
    gamma = generator.standard_normal((products, dimensions))
    popularity = generator.standard_normal(products)
    twin = flip_similar_pairs(gamma, flips)
    beta = gamma[twin]
    if normalize:
        beta /= np.linalg.norm(beta, axis=1, keepdims=True)
    world = World(gamma, beta, popularity, popularity[twin])
    for array in world:
        array.flags.writeable = False
    return world


def flip_similar_pairs(gamma: np.ndarray, flips: int) -> np.ndarray:
    """The permutation that swaps up to `flips` disjoint pairs, largest inner product first.

    No P x P table is built. Each pair belongs to its longer row, whose squared length bounds the
    inner product, and a row looks for its best free partner only when its bound tops the heap.
    """
    lengths = np.einsum("pk,pk->p", gamma, gamma)
    order = np.argsort(-lengths)
    # A swapped product's column is zeroed, which puts it out of reach: only positive pairs count.
    columns, twin = gamma[order].T.copy(), np.arange(len(gamma))
    free = np.ones(len(gamma), bool)
    heap = [(-length, row, -1) for row, length in enumerate(lengths[order[:-1]].tolist())]
    while heap and flips:
        _, row, partner = heapq.heappop(heap)
        if not free[row]:
            continue
        if partner >= 0 and free[partner]:
            twin[order[[row, partner]]] = order[[partner, row]]
            free[[row, partner]], columns[:, [row, partner]] = False, 0
            flips -= 1
            continue
        similarity = columns[:, row] @ columns[:, row + 1 :]
        best = int(similarity.argmax())
        if similarity[best] > 0:
            heapq.heappush(heap, (-similarity[best], row, row + 1 + best))
    return twin
