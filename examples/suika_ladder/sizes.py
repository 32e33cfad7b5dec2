"""How much play each stage of the ladder gets."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Sizes:
    games: int  # that each agent is scored on
    curve_games: int  # the first of those, for each point of the value-weight curve
    weights: tuple[float, ...]  # the points of that curve
    pixel_steps: int  # of PPO on pixels, from scratch and again from the clone
    column_steps: int  # of PPO on the "columns" observation
    greedy_moves: int  # to clone
    searched_moves: int  # to clone
    value_moves: int  # to learn the plain value from
    epochs: int  # of cloning
    lanes: int = 64
    max_steps: int | None = None  # of a scored game


SIZES = {
    "quick": Sizes(
        games=8,
        curve_games=8,
        weights=(0, 0.05, 1),
        pixel_steps=4_096,
        column_steps=100_000,
        greedy_moves=2_048,
        searched_moves=2_048,
        value_moves=2_048,
        epochs=2,
    ),
    "full": Sizes(
        games=100,
        curve_games=32,
        weights=(0, 0.05, 0.3, 1),
        pixel_steps=40_960,
        column_steps=3_000_000,
        greedy_moves=20_480,
        searched_moves=30_720,
        value_moves=20_480,
        epochs=5,
    ),
    # The study's numbers of moves. The lengths of its other stages are our guess.
    "study": Sizes(
        games=100,
        curve_games=100,
        weights=(0, 0.02, 0.05, 0.1, 0.2, 0.5, 1),
        pixel_steps=2_000_000,
        column_steps=30_000_000,
        greedy_moves=40_000,
        searched_moves=550_000,
        value_moves=550_000,
        epochs=20,
    ),
}
