"""A batch as a `gymnasium.vector.VectorEnv`, with one compiled step for all its instances."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from jaxsim.core.env import Env
from jaxsim.core.errors import InputError, check_count, unknown_name
from jaxsim.interop import lanes
from jaxsim.interop.conversion import batch_of, each_of, to_gymnasium_space
from jaxsim.interop.stepping import View


class GymnasiumVectorEnv(gymnasium.vector.VectorEnv):
    """See `to_gymnasium_vector`. `max_episode_steps` acts as it does in `gymnasium.make`."""

    metadata = {  # noqa: RUF012
        "render_modes": list(lanes.RENDER_MODES),
        "render_fps": lanes.RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        env: Env | str,
        num_envs: int,
        render_mode: str | None = None,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        allow_illegal: bool = False,
        devices: int | None = None,
        max_episode_steps: int | None = None,
        **settings: Any,
    ) -> None:
        cut_off = None
        if max_episode_steps not in (None, -1):  # Gymnasium's two ways to ask for no TimeLimit.
            cut_off = check_count("max_episode_steps", max_episode_steps)
        self.rules = lanes.build(env, settings)
        self.autoreset_mode = mode = _autoreset_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": mode}
        self.render_mode = lanes.check_render_mode(render_mode, self.metadata["render_modes"])
        self._lanes = lanes.Lanes(self.rules, num_envs, mode.value, devices, allow_illegal, cut_off)
        self.num_envs = self._lanes.count
        self.single_action_space = to_gymnasium_space(self.rules.action_space)
        self.single_observation_space = to_gymnasium_space(self.rules.observation_space)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

    @property
    def state(self) -> Any:
        """The current states, along a leading axis."""
        return self._lanes.batch.state

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start the first episodes of `jax.random.key(seed)` or, with no seed, the next ones.

        `options={"reset_mask": mask}` resets only the instances that it marks True.
        """
        seed = lanes.check_seed(seed)
        chosen = self._reset_mask(options or {}, seed)
        super().reset(seed=seed)
        return self._show(self._lanes.reset(seed, chosen))

    def _reset_mask(self, options: dict[str, Any], seed: int | None) -> np.ndarray | None:
        for name in options.keys() - {"reset_mask"}:
            raise unknown_name("reset option", name, ["reset_mask"])
        if not options:
            return None
        mask = np.array(options["reset_mask"])
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise InputError(
                f"reset_mask must be bool[{self.num_envs}], but it is "
                f"{mask.dtype}{list(mask.shape)}."
            )
        if mask.all():
            return None
        if seed is not None:
            raise InputError("A seed restarts every instance. Pass a seed or a reset_mask.")
        return mask

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        reward, terminated, truncated, view, final = self._lanes.step(actions)
        observation, info = self._show(view)
        if final is not None and (ended := terminated | truncated).any():
            info |= self._endings(final, ended)
        return observation, reward.astype(np.float64), terminated, truncated, info

    def _show(self, view: View) -> tuple[Any, dict[str, Any]]:
        observation = batch_of(self.single_observation_space, view.observation)
        return observation, _with_masks(self._lanes.info(view), np.ones(self.num_envs, bool))

    def _endings(self, final: View, ended: np.ndarray) -> dict[str, Any]:
        """As `SyncVectorEnv` lays them out: None, or zeros, for an instance that plays on."""
        observations, info = np.full(self.num_envs, None, object), self._lanes.info(final)
        members = each_of(self.single_observation_space, final.observation, ended)
        observations[ended] = np.fromiter(members, object)
        for values in info.values():
            values[~ended] = 0
        endings = {"final_obs": observations, "final_info": _with_masks(info, ended)}
        return _with_masks(endings, ended)

    def action_masks(self) -> np.ndarray:
        """bool [num_envs, actions]: which are legal now."""
        return self._lanes.action_masks()

    def metrics(self) -> dict[str, np.ndarray]:
        """The env's named figures for the current states, along a leading axis."""
        return self._lanes.metrics()

    def render(self) -> tuple[Any, ...] | None:
        return None if self.render_mode is None else tuple(self._lanes.render(self.render_mode))


def _with_masks(info: dict[str, Any], present: np.ndarray) -> dict[str, Any]:
    """Gymnasium pairs each key with `_key`, which says which instances have it."""
    return info | {f"_{name}": present.copy() for name in info}


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        raise unknown_name("autoreset_mode", mode, (m.value for m in AutoresetMode)) from None
