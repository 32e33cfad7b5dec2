"""A high-throughput simulation engine: pure JAX environments, search and learning.

Names load on first use, so importing the package starts nothing and costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jaxsim._registration import register_with_gymnasium

if TYPE_CHECKING:
    from jaxsim import agents as agents
    from jaxsim import bench as bench
    from jaxsim import envs as envs
    from jaxsim import experiments as experiments
    from jaxsim import interop as interop
    from jaxsim import learn as learn
    from jaxsim import play as play
    from jaxsim import recommend as recommend
    from jaxsim import search as search
    from jaxsim.agents.descriptions import describe as describe
    from jaxsim.agents.tournaments import tournament as tournament
    from jaxsim.core import random as random
    from jaxsim.core.conformance import check_env as check_env
    from jaxsim.core.controls import Controls as Controls
    from jaxsim.core.devices import use_all_cores as use_all_cores
    from jaxsim.core.env import Env as Env
    from jaxsim.core.errors import InputError as InputError
    from jaxsim.core.evaluation import Evaluation as Evaluation
    from jaxsim.core.evaluation import evaluate as evaluate
    from jaxsim.core.files import load as load
    from jaxsim.core.files import save as save
    from jaxsim.core.matches import match as match
    from jaxsim.core.pytree import PyTree as PyTree
    from jaxsim.core.pytree import field as field
    from jaxsim.core.spaces import Box as Box
    from jaxsim.core.spaces import Dict as Dict
    from jaxsim.core.spaces import Discrete as Discrete
    from jaxsim.core.spaces import MultiDiscrete as MultiDiscrete
    from jaxsim.core.trajectories import rollout as rollout
    from jaxsim.core.vector import VectorEnv as VectorEnv
    from jaxsim.envs import env_names as env_names
    from jaxsim.envs import make as make
    from jaxsim.experiments.sweeps import sweep as sweep

__version__ = "0.1.0"

register_with_gymnasium()

_MODULES = {
    "agents": "agents",
    "bench": "bench",
    "envs": "envs",
    "experiments": "experiments",
    "interop": "interop",
    "learn": "learn",
    "play": "play",
    "random": "core.random",
    "recommend": "recommend",
    "search": "search",
}
_NAMES = {
    "Box": "core.spaces",
    "Controls": "core.controls",
    "Dict": "core.spaces",
    "Discrete": "core.spaces",
    "Env": "core.env",
    "Evaluation": "core.evaluation",
    "InputError": "core.errors",
    "MultiDiscrete": "core.spaces",
    "PyTree": "core.pytree",
    "VectorEnv": "core.vector",
    "check_env": "core.conformance",
    "describe": "agents.descriptions",
    "env_names": "envs",
    "evaluate": "core.evaluation",
    "field": "core.pytree",
    "load": "core.files",
    "make": "envs",
    "match": "core.matches",
    "rollout": "core.trajectories",
    "save": "core.files",
    "sweep": "experiments.sweeps",
    "tournament": "agents.tournaments",
    "use_all_cores": "core.devices",
}
__all__ = sorted([*_MODULES, *_NAMES])


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"jaxsim.{_MODULES[name]}")
    if name in _NAMES:
        return getattr(import_module(f"jaxsim.{_NAMES[name]}"), name)
    raise AttributeError(f"module 'jaxsim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
