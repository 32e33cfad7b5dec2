"""Suika: drop fruit into a box, where equal ones merge."""

from jaxsim.envs.suika.env import Suika
from jaxsim.envs.suika.state import State

__all__ = ["State", "Suika"]
