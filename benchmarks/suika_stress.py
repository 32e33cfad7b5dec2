"""Check a million Suika drops, and fail if any is faulty: `python -m benchmarks.suika_stress`."""

import argparse
import collections
from typing import Any

import jax
import numpy as np

import jaxsim
from benchmarks.suika_fidelity import RULES, drops_in_play
from jaxsim.core.pytree import where
from jaxsim.envs.suika import State, Suika

_ENVS, _STEPS = 250, 400
_VANISHED_PAIR = 2 ** len(RULES.radii)
_TWO_WATERMELONS_DUE = [(10, 100, 88), (9, 284, 76), (9, 284, 232), (4, 100, 207)]


class WithWatermelons(Suika):
    """Random play never gets to two watermelons, so one game in eight starts just short of them."""

    def init(self, key: jax.Array) -> State:
        dealing, choosing = jax.random.split(key)
        empty = super().init(dealing)
        board = self.from_fruits(_TWO_WATERMELONS_DUE, current=0)
        late = empty.replace(x=board.x, y=board.y, level=board.level)
        return where(jax.random.bernoulli(choosing, 1 / 8), late, empty)


def faults(before: Any, after: Any) -> dict[str, int]:
    """How many of these drops have each fault. The states are on the host."""

    def weight(state: Any) -> np.ndarray:
        fruits = np.where(state.level >= 0, 2 ** np.maximum(state.level, 0), 0).sum(axis=-1)
        return fruits + _VANISHED_PAIR * state.vanished

    present = after.level >= 0
    highest = RULES.drop_height + 2 * RULES.radii[-1]
    inside = (after.x > 0) & (after.x < RULES.width) & (after.y > 0) & (after.y < highest)
    found = {
        "not finite": ~(np.isfinite(after.x + after.y).all(axis=-1) & np.isfinite(after.score)),
        "a fruit out of the box": (present & ~inside).any(axis=-1),
        "no slot left": present.all(axis=-1),
        "sum of 2^level changed": weight(after) != weight(before) + 2**before.current,
    }
    return {name: int(drops.sum()) for name, drops in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--drops", type=int, default=1_000_000, help="at least so many")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    env, agent = WithWatermelons(), jaxsim.agents.Random()
    played, found = collections.Counter[str](), collections.Counter[str]()
    while played["drops"] < options.drops:
        key = jax.random.fold_in(jax.random.key(options.seed), played["drops"])
        before, after = jax.device_get(drops_in_play(env, agent, key, _ENVS, _STEPS))
        played["drops"] += after.over.size
        played["games ended"] += after.over.sum()
        played["pairs vanished"] += (after.vanished - before.vanished).sum()
        found.update(faults(before, after))
    for name, count in (*played.items(), *found.items()):
        print(f"{name}: {count:,}")
    raise SystemExit(found.total() > 0)


if __name__ == "__main__":
    main()
