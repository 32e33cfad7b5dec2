"""Instances that keep their own state and speak NumPy: what every outward adapter is made of."""

import functools
import numbers
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from gymnasium.error import ResetNeeded

from jaxsim import envs
from jaxsim.core import random, spaces
from jaxsim.core.batch import Batch
from jaxsim.core.devices import device_count, job_devices
from jaxsim.core.env import Env, check_is_env
from jaxsim.core.errors import InputError, InputTypeError, unknown_name
from jaxsim.core.vector import VectorEnv
from jaxsim.interop import stepping
from jaxsim.interop.packing import Packed, pack, read, unpack
from jaxsim.interop.stepping import Autoreset, Outcome, View

RENDER_MODES = {"ansi": "text", "rgb_array": "rgb"}
RENDER_FPS = 8

_pack, _unpack = jax.jit(pack, static_argnums=1), jax.jit(unpack)


def build(env: Env | str, settings: dict[str, Any]) -> Env:
    if isinstance(env, str):
        return envs.make(env, **settings)
    check_is_env(env)
    return env.replace(**settings) if settings else env


def check_render_mode(mode: str | None, modes: list[str]) -> str | None:
    if mode is not None and mode not in modes:
        raise unknown_name("render_mode", mode, modes)
    return mode


def check_seed(seed: Any) -> int | None:
    if seed is None:
        return None
    if isinstance(seed, bool) or not isinstance(seed, numbers.Integral):
        raise InputTypeError(
            f"seed must be one whole number, but it is {seed!r}. One seed serves a whole batch: "
            "each instance gets luck of its own from it."
        )
    if int(seed) < 0:
        raise InputError(f"seed must be at least 0, but it is {seed}.")
    return int(seed)


def _key(seed: int | None) -> jax.Array:
    """`jax.random.key` would drop the top of a seed past 32 bits. None draws from the system."""
    if seed is not None and seed < 2**32:
        return jax.random.key(seed)
    first, second = np.random.SeedSequence(seed).generate_state(2)
    return random.from_words((first, second))


class Lanes:
    """Lane i plays episodes i, i + `count` and so on, with the luck that `evaluate` gives them.

    Observations come back read-only, for the adapter to copy into the dtypes that it declares.
    `cut_off` is a further time limit. Unlike `max_steps`, which a reward may depend on, the env
    does not know of it.
    """

    def __init__(
        self,
        env: Env,
        count: int = 1,
        autoreset: Autoreset = "Disabled",
        devices: int | None = None,
        allow_illegal: bool = False,
        cut_off: int | None = None,
    ) -> None:
        self._settings = env, count, autoreset, devices, allow_illegal, cut_off
        self._vector = VectorEnv(env, count, devices)
        self._devices = job_devices(device_count(devices), lambda share: count % share == 0)
        self._autoreset, self._allow_illegal = autoreset, allow_illegal
        self.env, self.count, self._space = env, int(count), env.action_space
        self._packed: Packed | None = None
        self._programs = stepping.programs(self.count, self._devices, autoreset, cut_off)
        self._legal: np.ndarray | None = None
        self._ended = np.zeros(count, bool)

    @property
    def batch(self) -> Batch:
        return _unpack(self._started())

    def _started(self) -> Packed:
        if self._packed is None:
            raise ResetNeeded("No episode has begun. Call reset() first.")
        return self._packed

    def _hold(self, batch: Batch) -> None:
        self._packed_env = _pack(self.env, False)  # Merged, its numbers would lose weak types.
        self._packed = _pack(batch, self._devices == 1)

    def __getstate__(self) -> dict[str, Any]:
        """Compiled programs cannot be pickled, and a copy may wake up on other devices."""
        batch = None if self._packed is None else jax.device_get(self.batch)
        return {"settings": self._settings, "batch": batch, "flags": (self._legal, self._ended)}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        Lanes.__init__(self, *saved["settings"])
        self._legal, self._ended = saved["flags"]
        if saved["batch"] is not None:
            self._hold(jax.device_put(saved["batch"]))

    def reset(self, seed: int | None, lanes: np.ndarray | None = None) -> View:
        """With a seed, go back to its first episodes. Without one, `lanes` go on to their next."""
        if lanes is None and (seed is not None or self._packed is None):
            self._hold(self._vector.reset(_key(seed))[0])
            self._ended = lanes = np.zeros(self.count, bool)
        elif lanes is None:
            lanes = np.ones(self.count, bool)
        batch = self._started()
        self._packed, view = self._programs.restart(self._packed_env, batch, lanes)
        self._ended = self._ended & ~lanes
        return self._shown(*read(view))

    def step(self, actions: Any) -> Outcome:
        """Take one action in each lane."""
        spaces.check_member(self._space, actions, "actions", (self.count,))
        actions = _copied(self._space, actions)
        self._check_running()
        if self._legal is not None and not self._allow_illegal:
            allowed = self._legal[np.arange(self.count), actions]
            if self._autoreset == "NextStep":
                allowed |= self._ended
            if not allowed.all():
                lane = int(allowed.argmin())
                raise self._illegal(actions[lane], lane)
        return self._step(actions)

    def step_one(self, action: Any) -> Outcome:
        """`step` for a single lane, whose action has no leading axis."""
        space = self._space
        whole = isinstance(action, int | np.integer)
        if whole and isinstance(space, spaces.Discrete) and 0 <= action < space.n:
            actions = _lone_action(int(action))
        else:
            spaces.check_member(space, action, "action")
            actions = jax.tree.map(lambda part: part[None], _copied(space, action))
        self._check_running()
        if not (self._legal is None or self._allow_illegal or self._legal[0, int(action)]):
            raise self._illegal(int(action), 0)
        return self._step(actions)

    def _check_running(self) -> None:
        self._started()
        if self._autoreset == "Disabled" and np.count_nonzero(self._ended):
            which = f" of env {self._ended.argmax()}" if self.count > 1 else ""
            how = "options={'reset_mask': terminated | truncated}" if self.count > 1 else ""
            raise ResetNeeded(f"The episode{which} has ended. Call reset({how}) before step().")

    def _illegal(self, action: int, lane: int) -> InputError:
        where = f"in env {lane}" if self.count > 1 else "now"
        return InputError(
            f"Action {action} is illegal {where}. Choose one that the action mask allows, or pass "
            f"allow_illegal=True to let {type(self.env).__name__}'s own rule decide what it does."
        )

    def _step(self, actions: Any) -> Outcome:
        self._packed, report = self._programs.step(self._packed_env, self._started(), actions)
        reward, terminated, truncated, view, final = read(report)
        terminated, truncated = terminated.copy(), truncated.copy()
        self._ended = terminated | truncated
        return Outcome(reward, terminated, truncated, self._shown(*view), final and View(*final))

    def _shown(self, observation: Any, legal: Any, player: Any) -> View:
        self._legal = legal
        return View(observation, legal, player)

    def info(self, view: View) -> dict[str, np.ndarray]:
        """New arrays, with a leading axis of lanes."""
        info = {}
        if isinstance(self._space, spaces.Discrete):
            info["action_mask"] = self._mask(view.legal, np.int8)  # `Discrete.sample` takes int8
        if view.player is not None:
            info["player"] = view.player.astype(np.int64)
        return info

    def action_masks(self) -> np.ndarray:
        """bool [lanes, actions]."""
        self._started()
        return self._mask(self._legal, bool)

    def _mask(self, legal: Any, dtype: Any) -> np.ndarray:
        return (self._all_legal if legal is None else legal).astype(dtype)

    @functools.cached_property
    def _all_legal(self) -> np.ndarray:
        if not isinstance(self._space, spaces.Discrete | spaces.MultiDiscrete):
            raise InputError(f"Only discrete actions have masks, but the space is {self._space}.")
        # sb3-contrib lays the choices of a MultiDiscrete end to end.
        return np.ones((self.count, np.sum(self._space.high + 1)), np.int8)

    def states(self) -> list[Any]:
        """Each lane's state, with no leading axis."""
        state = jax.device_get(self.batch.state)
        return [jax.tree.map(functools.partial(_at, lane), state) for lane in range(self.count)]

    def metrics(self) -> dict[str, np.ndarray]:
        batch = self._started()
        return jax.tree.map(np.array, _metrics(self._packed_env, batch))

    def render(self, mode: str) -> list[Any]:
        frames = [self.env.render(state, RENDER_MODES[mode]) for state in self.states()]
        return frames if mode == "ansi" else [np.array(frame) for frame in frames]


@functools.lru_cache(maxsize=8192)
def _lone_action(action: int) -> jax.Array:
    """Kept on the device, which saves a transfer on every step."""
    return jax.device_put(np.array([action], np.int32))


def _at(lane: int, leaf: np.ndarray) -> jax.Array:
    return jax.device_put(leaf[lane])


@jax.jit
def _metrics(env: Packed, batch: Packed) -> dict[str, jax.Array]:
    return jax.vmap(unpack(env).metrics)(unpack(batch).state)


def _copied(space: spaces.Space, value: Any) -> Any:
    """In the space's own dtype, so that the step compiles once, and safe from later writes."""
    if isinstance(space, Mapping):
        return {name: _copied(part, value[name]) for name, part in space.items()}
    return np.asarray(value).astype(space.dtype)
