"""The rules of a grid in plain Python, and exact value iteration on them."""

import numpy as np

STEPS = [(-1, 0), (0, 1), (1, 0), (0, -1)]


def find(rows, symbol):
    return next((r, row.index(symbol)) for r, row in enumerate(rows) if symbol in row)


def move(rows, cell, action):
    r, c = cell[0] + STEPS[action][0], cell[1] + STEPS[action][1]
    free = 0 <= r < len(rows) and 0 <= c < len(rows[0]) and rows[r][c] != "#"
    return (r, c) if free else cell


def action_values(rows, slip, horizon, rewards):
    """[steps left, row, column, action]. `rewards` is for entering floor, a goal and lava."""
    cells = list(np.ndindex(len(rows), len(rows[0])))
    targets = np.array([[cells.index(move(rows, cell, a)) for a in range(4)] for cell in cells])
    symbols = np.array(list("".join(rows)))
    reward = np.select([symbols == "G", symbols == "L"], rewards[1:], rewards[0])
    goes_on = ~np.isin(symbols, ["G", "L"])
    odds = np.where(np.eye(4), 1 - slip, slip / 3)
    values = [np.zeros((len(cells), 4))]
    for _ in range(horizon):
        values.append((reward + goes_on * values[-1].max(axis=1))[targets] @ odds)
    return np.reshape(values, (horizon + 1, len(rows), len(rows[0]), 4))
