"""Cellular automata: the forest fire, its helicopter task, and a base for your own rule."""

from jaxsim.envs.automata.automaton import Automaton
from jaxsim.envs.automata.forest import BURNING, EMPTY, TREE
from jaxsim.envs.automata.forest_fire import ForestFire
from jaxsim.envs.automata.helicopter import Helicopter

__all__ = ["BURNING", "EMPTY", "TREE", "Automaton", "ForestFire", "Helicopter"]
