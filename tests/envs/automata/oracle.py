"""The forest fire on whole cells, in NumPy and SciPy."""

import numpy as np
from scipy import ndimage


def footprint(neighbours):
    block = ndimage.generate_binary_structure(2, neighbours // 4).astype(int)
    block[1, 1] = 0
    return block


def count_around(marked, neighbours, edges):
    mode = {"wrap": "grid-wrap", "open": "constant"}[edges]
    return ndimage.correlate(marked.astype(int), footprint(neighbours), mode=mode)


def tick(cells, draws, p, f, neighbours, edges):
    lit = (count_around(cells == 2, neighbours, edges) > 0) | (draws < f)
    return np.select([cells == 0, cells == 1], [draws < p, 1 + lit], 0)


def draws(seeds, thresholds):
    """Each cell's uniform draw, as documented in coins.py, from the two seed words of its word.

    A set bit in one of the first 8 words says that the draw's digit is not the threshold's.
    """
    height, width = thresholds.shape
    found = np.zeros((height, width))
    for index, (y, z) in enumerate(zip(*seeds, strict=True)):
        words, (block, column), ties = romu_trio(0, y, z, 13)[1:], divmod(index, width), 0
        for bit in range(min(32, height - 32 * block)):
            row = 32 * block + bit
            flips = int("".join(str(word >> bit & 1) for word in words[:8]), 2)
            leading = min(int(thresholds[row, column] * 256), 255) ^ flips
            found[row, column] = (leading + (words[8 + min(ties, 3)] >> 1) / 2**31) / 256
            ties += flips == 0
    return found


def romu_trio(x, y, z, count):
    def rotate(word, places):
        doubled = (word % 2**32) << places
        return doubled % 2**32 + doubled // 2**32

    outputs = []
    for _ in range(count):
        outputs.append(x)
        x, y, z = 3323815723 * z % 2**32, rotate(y - x, 6), rotate(z - y, 22)
    return outputs
