"""The forest fire on whole cells, in NumPy and SciPy."""

import numpy as np
from scipy import ndimage, stats


def footprint(neighbours):
    block = ndimage.generate_binary_structure(2, neighbours // 4).astype(int)
    block[1, 1] = 0
    return block


def count_around(marked, neighbours, edges):
    mode = {"wrap": "grid-wrap", "open": "constant"}[edges]
    return ndimage.correlate(marked.astype(int), footprint(neighbours), mode=mode)


def tick(cells, lucky, neighbours, edges):
    """`lucky` marks the trees that are struck, and the empty cells that grow."""
    lit = (count_around(cells == 2, neighbours, edges) > 0) | lucky
    return np.select([cells == 0, cells == 1], [lucky, 1 + lit], 0)


def coins(seeds, trees, p, f):
    """Each cell's coin, as documented in coins.py, from the two Threefry words of its word."""
    found, recipes = np.zeros(trees.size, bool), (recipe(p), recipe(f))
    for index, (y, z) in enumerate(zip(*seeds, strict=True)):
        tree_draw, *digits = romu_trio(0, y, z, 9)[2:]
        aims = [z // 32**dart % 32 for dart in range(6)]
        throws = (y, aims[::-1]), (tree_draw, aims)
        for bit, kind in enumerate(trees.ravel()[32 * index :][:32].tolist()):
            (draw, darts), (flipped, leading, at_least) = throws[kind], recipes[kind]
            hit = bit in darts[: sum(draw < bound for bound in at_least)]
            sixty_fourths = sum((~word >> bit & 1) << place for place, word in enumerate(digits))
            found[32 * index + bit] = (hit or sixty_fourths < leading) != flipped
    return found.reshape(trees.shape)


def recipe(chance):
    smaller = min(chance, 1 - chance)
    leading = int(smaller * 64)
    mean = 32 * np.log((1 - leading / 64) / (1 - smaller))
    return chance > 0.5, leading, (stats.poisson.sf(range(6), mean) * 2**32).tolist()


def romu_trio(x, y, z, count):
    def rotate(word, places):
        doubled = (word % 2**32) << places
        return doubled % 2**32 + doubled // 2**32

    outputs = []
    for _ in range(count):
        outputs.append(x)
        x, y, z = 3323815723 * z % 2**32, rotate(y - x, 6), rotate(z - y, 22)
    return outputs
