"""An agent at work on a batch: its draws, and its memory, one copy an episode."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core import batch as batches
from jaxsim.core import closures, random, settings, spaces
from jaxsim.core.batch import Batch, Stream
from jaxsim.core.env import Agent, Env, check_is_env
from jaxsim.core.errors import InputError, InputTypeError
from jaxsim.core.pytree import PyTree
from jaxsim.core.structure import drift

Memory = list[jax.Array]
"""The agent's leaves that change within an episode, each with a leading axis of lanes."""


def check_agent(env: Env, agent: Agent) -> None:
    """Refuse what is no agent, and let an agent with a `check(env)` method refuse the env."""
    check_is_env(env)
    settings.check_not_swept(env)
    if not callable(agent) or isinstance(agent, type):
        raise InputTypeError(
            f"agent must be callable as agent(env, state, key), but it is {agent!r}. "
            "To get one by name, use jaxsim.agents.make(name, env)."
        )
    _check_arguments(agent)
    _check_comparable(agent)
    if hasattr(agent, "update") and jax.tree_util.all_leaves([agent]):
        raise InputTypeError(
            f"{type(agent).__name__} has an `update` method but is no pytree, so its memory "
            "would be lost. Make it a subclass of jaxsim.PyTree."
        )
    if hasattr(agent, "check"):
        agent.check(env)


def _check_arguments(agent: Agent) -> None:
    signature = inspect.signature(agent, follow_wrapped=False)
    try:
        signature.bind("env", "state", "key")
    except TypeError:
        raise InputTypeError(
            f"agent must be callable as agent(env, state, key), but this {type(agent).__name__} "
            f"takes ({', '.join(signature.parameters)}). A value plays as Lookahead(value=value)."
        ) from None


def _check_comparable(part: Any) -> None:
    """`jit` compares what is no pytree with `==`, which raises on a dataclass of arrays."""
    if isinstance(part, PyTree):
        for name in part._rules:
            _check_comparable(getattr(part, name))
    elif dataclasses.is_dataclass(part) and callable(part) and jax.tree_util.all_leaves([part]):
        for field in dataclasses.fields(part):
            leaves = jax.tree.leaves(getattr(part, field.name, None))
            compared = field.compare and type(part).__eq__ is not object.__eq__
            if compared and any(isinstance(leaf, jax.Array | np.ndarray) for leaf in leaves):
                raise InputTypeError(
                    f"{type(part).__name__} holds an array in `{field.name}`, but is a plain "
                    "dataclass, which JAX cannot look into. Make it a subclass of jaxsim.PyTree, "
                    "with no @dataclass."
                )


def reset_agent(agent: Any, env: Env, key: jax.Array) -> Any:
    fresh = agent.reset(env, key) if hasattr(agent, "reset") else agent
    if not callable(fresh):
        raise InputTypeError(f"{type(agent).__name__}.reset must return the agent, not {fresh!r}.")
    return fresh


def update_agent(agent: Any, env: Env, *transition: Any) -> Any:
    """`transition` is the state, action, reward, next state and a key."""
    if not hasattr(agent, "update"):
        return agent
    updated = agent.update(env, *transition)
    if reason := drift(agent, updated, "agent", weak_types=False, dtypes=False):
        raise InputError(
            f"In {type(agent).__name__}.update, {reason}. Return the agent, with its memory in "
            "fields annotated jax.Array: those annotated int or bool are static."
        )
    return updated


class Actor(PyTree):
    """An env and an agent, as one pytree that `jit` accepts even if the agent is a function."""

    env: Env
    version: str = ""
    agent: Any

    @classmethod
    def of(cls, env: Env, agent: Agent) -> Self:
        """For passing to `jit`: an agent that has changed since the last call is compiled anew."""

        def act(env: Env) -> Any:
            key = jax.random.key(0)
            return reset_agent(agent, env, key)(env, env.init(key), key)

        version = closures.version(agent, act, env)
        return cls(env=env, version=version, agent=agent)

    @classmethod
    def checked(cls, env: Env, agent: Agent, key: jax.Array) -> Self:
        check_agent(env, agent)
        random.check_key(key)
        return cls.of(env, agent)

    @property
    def remembers(self) -> bool:
        return hasattr(self.agent, "reset") or hasattr(self.agent, "update")

    def start(self, batch: Batch) -> Memory:
        if not self.remembers:
            return []
        return jax.vmap(_MemoryLayout(self).fresh)(batch.keys(Stream.AGENT_RESET))

    def restart(self, memory: Memory, batch: Batch, lanes: jax.Array) -> Memory:
        """Wipe the memory of the lanes marked True, whose episodes have just begun."""
        if not self.remembers:
            return []
        keys = batch.keys(Stream.AGENT_RESET)
        return batches.refresh(memory, lanes, _MemoryLayout(self).fresh, keys)

    def act(self, memory: Memory, batch: Batch) -> Any:
        recall = self._recall()

        def act_once(memory: Memory, state: Any, key: jax.Array) -> Any:
            return spaces.with_arrays(self.env.action_space, recall(memory)(self.env, state, key))

        return jax.vmap(act_once)(memory, batch.state, batch.keys(Stream.AGENT))

    def probabilities(self, memory: Memory, batch: Batch) -> jax.Array:
        """[lanes, actions]: the distribution that `act` draws from."""
        recall = self._recall()
        return jax.vmap(lambda own, state: recall(own).probabilities(self.env, state))(
            memory, batch.state
        )

    def _recall(self) -> Callable[[Memory], Any]:
        """A function from one lane's memory to its agent."""
        return _MemoryLayout(self).join if self.remembers else lambda _: self.agent

    def update(
        self, memory: Memory, batch: Batch, actions: Any, reward: jax.Array, next_state: Any
    ) -> Memory:
        """`batch` is from before the step, and `next_state` from before any reset."""
        if not self.remembers:
            return []
        layout = _MemoryLayout(self)

        def update_once(memory: Memory, *transition: Any) -> Memory:
            return layout.split(update_agent(layout.join(memory), self.env, *transition))

        keys = batch.keys(Stream.AGENT_UPDATE)
        return jax.vmap(update_once)(memory, batch.state, actions, reward, next_state, keys)


class _Holder(PyTree):
    agent: Any


def _flatten(agent: Any) -> tuple[list[Any], Any]:
    """Flatten inside a holder, so that an agent that is no pytree has no leaves."""
    return jax.tree.flatten(_Holder(agent=agent))


class _MemoryLayout:
    """Which leaves of an agent change. The others, such as weights, are not copied to each lane."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        jax.eval_shape(lambda actor: self._inspect(actor), actor)

    def _inspect(self, actor: Actor) -> None:
        env, key = actor.env, jax.random.key(0)
        fresh = reset_agent(actor.agent, env, key)
        leaves, self.structure = _flatten(fresh)
        origins = {id(leaf): index for index, leaf in enumerate(_flatten(actor.agent)[0])}
        self.origins = [origins.get(id(leaf)) for leaf in leaves]
        # Traced afresh, two fields that `reset` filled from one array can be told apart.
        jax.eval_shape(lambda env, before: self._inspect_update(env, before), env, leaves)

    def _inspect_update(self, env: Env, before: list[Any]) -> None:
        agent, key = jax.tree.unflatten(self.structure, before).agent, jax.random.key(0)
        state = env.init(key)
        action = agent(env, state, key)
        updated = update_agent(agent, env, state, action, jnp.float32(0), state, key)
        pairs = list(zip(before, _flatten(updated)[0], strict=True))
        self.origins = [
            origin if old is new else None
            for origin, (old, new) in zip(self.origins, pairs, strict=True)
        ]
        self.dtypes = [jax.typeof(jnp.asarray(new)).dtype for _, new in pairs]

    def fresh(self, key: jax.Array) -> Memory:
        return self.split(reset_agent(self.actor.agent, self.actor.env, key))

    def split(self, agent: Any) -> Memory:
        parts = zip(_flatten(agent)[0], self.origins, self.dtypes, strict=True)
        return [jnp.asarray(leaf, dtype) for leaf, origin, dtype in parts if origin is None]

    def join(self, memory: Memory) -> Any:
        given, changing = _flatten(self.actor.agent)[0], iter(memory)
        leaves = [next(changing) if origin is None else given[origin] for origin in self.origins]
        return jax.tree.unflatten(self.structure, leaves).agent
