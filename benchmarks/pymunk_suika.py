"""Suika on Pymunk, a real rigid-body engine: the yardstick for speed and for behaviour.

Lengths are pixels, y points up from the floor, and a fruit is (level, x, y) with level 0 to 10.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pymunk

TOP_LEVEL = 10
DROPPED_LEVELS = 5


@dataclass(frozen=True)
class Rules:
    width: float = 360.0
    line: float = 400.0  # the game ends if any fruit's top is above this once a drop has settled
    drop_height: float = 440.0
    columns: int = 32
    radii: tuple[int, ...] = (11, 15, 20, 24, 31, 39, 46, 55, 62, 76, 88)
    points: tuple[int, ...] = (3, 6, 10, 15, 21, 28, 36, 45, 55, 66, 78)  # for merging a pair
    gravity: float = 1000.0
    friction: float = 0.4
    elasticity: float = 0.1
    damping: float = 0.8  # share of velocity kept after one second
    rest_speed: float = 8.0  # settled: every fruit slower than this at two looks 0.1 s apart
    max_seconds: float = 4.0
    frames_per_second: int = 60


class Game:
    def __init__(self, rules: Rules, fruits: Iterable[tuple] = ()) -> None:
        self.rules = rules
        self.space = pymunk.Space()
        self.space.gravity = (0, -rules.gravity)
        self.space.damping = rules.damping
        pad, right, sky = 100, rules.width + 100, 4000
        corners = [(-pad, sky), (-pad, -pad), (right, -pad), (right, sky)]
        for start, end in itertools.pairwise(corners):
            self.space.add(self._surface(pymunk.Segment(self.space.static_body, start, end, pad)))
        self.fruits: dict[pymunk.Shape, tuple[int, pymunk.Body]] = {}
        self.touching: list[tuple] = []
        for kind in range(1, TOP_LEVEL + 2):
            self.space.on_collision(kind, kind, begin=lambda a, *_: self.touching.append(a.shapes))
        for level, x, y in fruits:
            self._add(level, (x, y))

    def board(self) -> list[tuple[int, float, float]]:
        return [
            (k, round(b.position.x, 2), round(b.position.y, 2)) for k, b in self.fruits.values()
        ]

    def drop(self, level: int, column: int) -> tuple[int, bool]:
        """Drop one fruit and let the pile settle. Returns the points, and if the game is over."""
        rules, radius = self.rules, self.rules.radii[level]
        x = radius + (rules.width - 2 * radius) * column / (rules.columns - 1)
        self._add(level, (x, rules.drop_height))
        points = calm_looks = 0
        look_every = rules.frames_per_second // 10
        for frame in range(1, int(rules.max_seconds * rules.frames_per_second) + 1):
            self.space.step(1 / rules.frames_per_second)
            if self.touching:
                points += self._merge()
                calm_looks = 0
            if frame % look_every == 0:
                calm_looks = calm_looks + 1 if self._at_rest() else 0
                if calm_looks == 2:
                    break
        over = any(b.position.y + rules.radii[k] > rules.line for k, b in self.fruits.values())
        return points, over

    def _at_rest(self) -> bool:
        newest_first = reversed(self.fruits.values())
        return all(body.velocity.length < self.rules.rest_speed for _, body in newest_first)

    def _merge(self) -> int:
        points = 0
        for a, b in self.touching:
            if a in self.fruits and b in self.fruits:
                (level, one), (_, two) = self.fruits.pop(a), self.fruits.pop(b)
                self.space.remove(a, one, b, two)
                points += self.rules.points[level]
                if level < TOP_LEVEL:  # two watermelons vanish
                    middle = (one.position + two.position) / 2
                    self._add(level + 1, middle, (one.velocity + two.velocity) / 2)
        self.touching.clear()
        return points

    def _add(self, level: int, position: tuple, velocity: tuple = (0, 0)) -> None:
        radius = self.rules.radii[level]
        mass = (radius / self.rules.radii[0]) ** 2
        body = pymunk.Body(mass, mass * radius**2 / 2)
        body.position, body.velocity = position, velocity
        shape = self._surface(pymunk.Circle(body, radius))
        shape.collision_type = level + 1
        self.space.add(body, shape)
        self.fruits[shape] = (level, body)

    def _surface(self, shape: pymunk.Shape) -> pymunk.Shape:
        # Pymunk multiplies the two shapes' coefficients.
        shape.friction, shape.elasticity = self.rules.friction**0.5, self.rules.elasticity**0.5
        return shape


def points_by_column(rules: Rules, board: list[tuple], level: int) -> list[int]:
    return [Game(rules, board).drop(level, column)[0] for column in range(rules.columns)]


def play(rules: Rules, policy: str, seed: int) -> Iterator[int]:
    """Yield the points of each drop of one game."""
    rng, game, over = np.random.default_rng(seed), Game(rules), False
    while not over:
        level = int(rng.integers(DROPPED_LEVELS))
        if policy == "greedy":  # as ours: no losing move if it can be helped, and ties at random
            board = game.board()
            tried = [Game(rules, board).drop(level, column) for column in range(rules.columns)]
            ranks = [(not lost, points, rng.random()) for points, lost in tried]
            column = ranks.index(max(ranks))
        else:
            column = rules.columns // 2 if policy == "centre" else int(rng.integers(rules.columns))
        points, over = game.drop(level, column)
        yield points


def sample_boards(rules: Rules, seed: int, every: int = 12) -> Iterator[dict]:
    """Boards from one random game, each with the points that every column would earn."""
    rng, game, over, drops = np.random.default_rng(seed), Game(rules), False, 0
    while not over:
        level, drops = int(rng.integers(DROPPED_LEVELS)), drops + 1
        if drops % every == 0:
            board = game.board()
            yield {"fruits": board, "drop": level, "points": points_by_column(rules, board, level)}
        _, over = game.drop(level, int(rng.integers(rules.columns)))
