"""One instance as a `gymnasium.Env`."""

import dataclasses
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from jaxsim.core.env import Env
from jaxsim.core.errors import InputError
from jaxsim.interop import lanes
from jaxsim.interop.conversion import one_of, to_gymnasium_space
from jaxsim.interop.stepping import View


class GymnasiumEnv(gymnasium.Env):
    """See `to_gymnasium`. In a two-player game it plays both seats, and pays whoever moved."""

    metadata = {"render_modes": list(lanes.RENDER_MODES), "render_fps": lanes.RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        env: Env | str,
        render_mode: str | None = None,
        *,
        allow_illegal: bool = False,
        **settings: Any,
    ) -> None:
        self.rules = lanes.build(env, settings)
        self.metadata = dict(self.metadata)  # Gymnasium's vector envs write into it.
        self.render_mode = lanes.check_render_mode(render_mode, self.metadata["render_modes"])
        self.action_space = to_gymnasium_space(self.rules.action_space)
        self.observation_space = to_gymnasium_space(self.rules.observation_space)
        self._lanes = lanes.Lanes(self.rules, allow_illegal=allow_illegal)
        self._spec: EnvSpec | None = None

    @property
    def spec(self) -> EnvSpec | None:
        """It also states the env's time limit, which wrappers and trainers look for here."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and dataclasses.replace(spec, max_episode_steps=self.rules.max_steps)

    @property
    def state(self) -> Any:
        """The current state, which any agent takes: `agent(env.rules, env.state, key)`."""
        return self._lanes.states()[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start episode 0 of `jax.random.key(seed)` or, with no seed, the next episode."""
        if options:
            raise InputError(f"reset takes no options, but it was given {sorted(options)}.")
        seed = lanes.check_seed(seed)
        super().reset(seed=seed)
        return self._show(self._lanes.reset(seed))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        outcome = self._lanes.step_one(action)
        observation, info = self._show(outcome.view)
        terminated, truncated = outcome.terminated.item(), outcome.truncated.item()
        if terminated or truncated:
            metrics = self._lanes.metrics()
            info = {name: values[0] for name, values in metrics.items()} | info
        return observation, outcome.reward.item(), terminated, truncated, info

    def _show(self, view: View) -> tuple[Any, dict[str, Any]]:
        info = {name: values[0] for name, values in self._lanes.info(view).items()}
        return one_of(self.observation_space, view.observation), info

    def action_masks(self) -> np.ndarray:
        """bool [actions]: which are legal now. sb3-contrib's MaskablePPO calls it."""
        return self._lanes.action_masks()[0]

    def render(self) -> Any:
        return None if self.render_mode is None else self._lanes.render(self.render_mode)[0]
