"""The ratios to the peers that we hold ourselves to, on one pinned core."""

from typing import NamedTuple

from benchmarks.solving import WORK as SOLVING


class Target(NamedTuple):
    label: str
    work: str
    interface: str
    batch: int
    least: float
    goal: float
    headline: str | None = None  # its name in the README


_MCTS = "MCTS(64), no playouts"
TARGETS = [
    Target("Suika, 4,096 random games", "suika", "evaluate", 4096, 6, 10, "Suika, random play"),
    Target(
        "Suika, 64 greedy games", "suika, greedy", "evaluate", 64, 8, 20, "Suika, greedy search"
    ),
    Target("Connect Four, a loop on 1,024", "connect_four", "loop", 1024, 4, 6, "Connect Four"),
    Target("four_rooms, a loop on 1,024", "four_rooms", "loop", 1024, 2.5, 3.5, "Four rooms"),
    Target("Connect Four, `evaluate` of 65,536", "connect_four", "evaluate", 65_536, 5, 10),
    Target("four_rooms, `evaluate` of 65,536", "four_rooms", "evaluate", 65_536, 5, 10),
    Target("Fire, 1,024 of 64x64", "forest_fire, 64x64", "vmap", 1024, 15, 30, "Forest fire"),
    Target("Fire, 4 of 1,024x1,024", "forest_fire, 1024x1024", "vmap", 4, 15, 30),
    Target("MCTS, a loop on 4,096 games", _MCTS, "loop", 4096, 2, 4, "MCTS"),
    Target("PPO, time to solve four_rooms", SOLVING, "train", 0, 2, 4, "PPO, solving four rooms"),
    Target(
        "Logs of 65,536 users", "logs, 10 products", "DataFrame", 65_536, 200, 200, "RecoGym logs"
    ),
]
