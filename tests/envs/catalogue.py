"""How the shared tests build each environment. Each folder here lists its own in `cases.py`."""

import dataclasses
from importlib import import_module
from pathlib import Path


@dataclasses.dataclass
class Case:
    settings: dict  # small enough to compile and run quickly
    changes: dict  # another value for every setting but max_steps
    inert: tuple = ()  # settings documented as having no effect on play
    random_start: bool = True
    steps: int = 40  # enough for each change to show


def all_cases():
    cases = {}
    for path in Path(__file__).parent.glob("*/cases.py"):
        cases |= import_module(f"tests.envs.{path.parent.name}.cases").CASES
    return cases
