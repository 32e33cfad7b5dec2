"""Adapters: any env as a Gymnasium or PettingZoo one, and gymnax's and pgx's envs as ours.

Each library is imported only when its adapter is called.
"""

from typing import TYPE_CHECKING, Any

from jaxsim.core.env import Env
from jaxsim.core.extras import require
from jaxsim.interop.gymnax_envs import from_gymnax
from jaxsim.interop.pgx_envs import from_pgx

if TYPE_CHECKING:
    from gymnasium.vector import AutoresetMode

    from jaxsim.interop.single import GymnasiumEnv
    from jaxsim.interop.turns import PettingZooEnv
    from jaxsim.interop.vector import GymnasiumVectorEnv

__all__ = ["from_gymnax", "from_pgx", "to_gymnasium", "to_gymnasium_vector", "to_pettingzoo"]


def to_gymnasium(
    env: Env | str, render_mode: str | None = None, *, allow_illegal: bool = False, **settings: Any
) -> "GymnasiumEnv":
    """One instance as a `gymnasium.Env`.

    Args:
        env: An env, or a name that `jaxsim.make` takes.
        render_mode: None, "ansi" or "rgb_array".
        allow_illegal: Let the env's own rule decide what a masked action does, instead of raising.
        settings: Changes to the env's settings.
    """
    require("gymnasium", "to_gymnasium")
    from jaxsim.interop.single import GymnasiumEnv

    return GymnasiumEnv(env, render_mode, allow_illegal=allow_illegal, **settings)


def to_gymnasium_vector(
    env: Env | str,
    num_envs: int,
    render_mode: str | None = None,
    *,
    autoreset_mode: "AutoresetMode | str" = "NextStep",
    allow_illegal: bool = False,
    devices: int | None = None,
    **settings: Any,
) -> "GymnasiumVectorEnv":
    """`num_envs` instances as a `gymnasium.vector.VectorEnv`, with one compiled step for all.

    Args:
        env: An env, or a name that `jaxsim.make` takes.
        num_envs: How many instances.
        render_mode: None, "ansi" or "rgb_array".
        autoreset_mode: An `AutoresetMode`, or its value: "NextStep", "SameStep" or "Disabled".
        allow_illegal: Let the env's own rule decide what a masked action does, instead of raising.
        devices: The most local devices to split the instances over. By default, all.
        settings: Changes to the env's settings.
    """
    require("gymnasium", "to_gymnasium_vector")
    from jaxsim.interop.vector import GymnasiumVectorEnv

    return GymnasiumVectorEnv(
        env,
        num_envs,
        render_mode,
        autoreset_mode=autoreset_mode,
        allow_illegal=allow_illegal,
        devices=devices,
        **settings,
    )


def to_pettingzoo(
    env: Env | str, render_mode: str | None = None, *, allow_illegal: bool = False, **settings: Any
) -> "PettingZooEnv":
    """One instance as a `pettingzoo.AECEnv`, with an agent for each player.

    Args:
        env: An env, or a name that `jaxsim.make` takes.
        render_mode: None, "ansi", "rgb_array", or "human" to print the text after each move.
        allow_illegal: Let the env's own rule decide what a masked action does, instead of raising.
        settings: Changes to the env's settings.
    """
    require("pettingzoo", "to_pettingzoo")
    from jaxsim.interop.turns import PettingZooEnv

    return PettingZooEnv(env, render_mode, allow_illegal=allow_illegal, **settings)
