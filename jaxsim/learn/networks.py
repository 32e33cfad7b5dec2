"""Networks that map one observation to a vector. Trainers add the batches.

Each is built as `Network(space, outputs, rngs=rngs)`, and its last layer starts at zero, so an
untrained policy is uniform and an untrained value is 0.
"""

import itertools
import json
import math
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias

import jax
import jax.numpy as jnp
from flax import nnx

from jaxsim.core.errors import InputError, InputTypeError, check_count, unknown_name
from jaxsim.core.spaces import Box, Discrete, MultiDiscrete, Space
from jaxsim.learn.layers import Attention, Convolution, dense
from jaxsim.learn.signatures import from_outline, outline, parts

Network: TypeAlias = Callable[[Any], jax.Array]

_ACTIVATIONS = {"gelu": jax.nn.gelu, "relu": jax.nn.relu, "silu": jax.nn.silu, "tanh": jnp.tanh}
_MOST_LAYERS = 256
_LARGEST_FLAT_IMAGE = 64  # cells; up to here an MLP learns sooner than a CNN
_LARGEST_GRID, _SMALLEST_GRID = 32, 6  # the sides that a CNN's strides work between


def _sizes(name: str, sizes: Sequence[int]) -> list[int]:
    if not isinstance(sizes, Sequence):
        raise InputTypeError(f"{name} must list each layer's size, as (64, 64), not be {sizes!r}.")
    check_count(f"The number of layers in {name}", len(sizes), 0, _MOST_LAYERS)
    return [check_count(name, size) for size in sizes]


def _width(space: Any) -> int:
    if isinstance(space, Discrete):
        return space.n
    return int(space.nvec.sum()) if isinstance(space, MultiDiscrete) else math.prod(space.shape)


def _flat(space: Any, value: Any) -> jax.Array:
    if isinstance(space, Box):
        return jnp.ravel(value).astype(jnp.float32)
    sizes = [space.n] if isinstance(space, Discrete) else space.nvec.ravel()
    pairs = zip(jnp.ravel(value), sizes, strict=True)
    return jnp.concatenate([jax.nn.one_hot(item, size, dtype=jnp.float32) for item, size in pairs])


def _boxes(space: Space, axes: int) -> list[str]:
    found = parts(space).items()
    return [name for name, part in found if isinstance(part, Box) and len(part.shape) == axes]


def _mask_of(space: Space, rows: str) -> str | None:
    name, named = rows.rpartition("/")[0] + "/mask", parts(space)
    return name if name in named and named[name].shape == named[rows].shape[:1] else None


class _Stored(nnx.Module):
    """Remembers how it was built, which is all that a file needs besides the weights."""

    def __init__(self, space: Space, outputs: int, **settings: Any) -> None:
        check_count("outputs", outputs)
        self.recipe = json.dumps({"space": outline(space), "outputs": int(outputs), **settings})

    @classmethod
    def from_recipe(cls, recipe: str) -> Self:
        """The same network, with shapes in place of weights."""
        settings = json.loads(recipe)
        space = from_outline(settings.pop("space"))
        return jax.eval_shape(lambda: cls(space, **settings, rngs=nnx.Rngs(0)))

    def _main_part(self, space: Space, axes: int, wanted: str) -> str:
        if not (names := _boxes(space, axes)):
            raise InputError(f"{type(self).__name__} needs {wanted}, but there is only {space}.")
        return names[0]

    def _rest(self, observation: Any, *taken: str | None) -> jax.Array:
        """One vector of all other parts, with discrete ones as one-hots."""
        spaces = parts(from_outline(json.loads(self.recipe)["space"]))
        found = parts(observation).items()
        vectors = [_flat(spaces[name], value) for name, value in found if name not in taken]
        return jnp.concatenate(vectors or [jnp.zeros(0, jnp.float32)])


def _rest_width(space: Space, *taken: str | None) -> int:
    return sum(_width(part) for name, part in parts(space).items() if name not in taken)


class MLP(_Stored):
    """Fully connected layers over the flattened observation."""

    def __init__(
        self,
        space: Space,
        outputs: int,
        *,
        hidden: Sequence[int] = (64, 64),
        activation: str = "tanh",
        rngs: nnx.Rngs,
    ) -> None:
        if activation not in _ACTIVATIONS:
            raise unknown_name("activation", activation, _ACTIVATIONS)
        sizes = [_rest_width(space), *_sizes("hidden", hidden)]
        super().__init__(space, outputs, hidden=sizes[1:], activation=activation)
        self.activation = activation
        self.layers = nnx.List(dense(*pair, rngs) for pair in itertools.pairwise(sizes))
        self.head = dense(sizes[-1], outputs, rngs, gain=0)

    def __call__(self, observation: Any) -> jax.Array:
        features = self._rest(observation)
        for layer in self.layers:
            features = _ACTIVATIONS[self.activation](layer(features))
        return self.head(features)


class CNN(_Stored):
    """Convolutions over a `Box` [height, width, channels]; other parts join at the dense layer.

    A large image is first cut into patches. Then each 3x3 layer halves a side longer than 6.
    """

    def __init__(
        self,
        space: Space,
        outputs: int,
        *,
        channels: Sequence[int] = (16, 32),
        hidden: int = 128,
        rngs: nnx.Rngs,
    ) -> None:
        channels, hidden = _sizes("channels", channels), check_count("hidden", hidden)
        super().__init__(space, outputs, channels=channels, hidden=hidden)
        self.image = self._main_part(space, 3, "a Box of shape [height, width, channels]")
        *sides, depth = parts(space)[self.image].shape
        patch, layers = -(-max(sides) // _LARGEST_GRID), []
        plan = [(patch, size) for size in channels[:1] if patch > 1] + [(0, n) for n in channels]
        for cut, size in plan:
            strides = [cut or 1 + (side > _SMALLEST_GRID) for side in sides]
            layers.append(Convolution(depth, size, cut or 3, tuple(strides), rngs))
            sides, depth = [-(-side // by) for side, by in zip(sides, strides, strict=True)], size
        self.layers = nnx.List(layers)
        self.dense = dense(math.prod(sides) * depth + _rest_width(space, self.image), hidden, rngs)
        self.head = dense(hidden, outputs, rngs, gain=0)

    def __call__(self, observation: Any) -> jax.Array:
        image = jnp.asarray(parts(observation)[self.image], jnp.float32)
        for layer in self.layers:
            image = jax.nn.relu(layer(image))
        features = jnp.concatenate([image.ravel(), self._rest(observation, self.image)])
        return self.head(jax.nn.relu(self.dense(features)))


class Transformer(_Stored):
    """Attention over the rows of a `Box` [items, features], in no order.

    Rows where a part named "mask" beside it is False are ignored. All other parts make up one
    more token, which the output is read from.
    """

    def __init__(
        self,
        space: Space,
        outputs: int,
        *,
        width: int = 64,
        heads: int = 4,
        layers: int = 2,
        rngs: nnx.Rngs,
    ) -> None:
        width, heads = check_count("width", width), check_count("heads", heads)
        layers = check_count("layers", layers, high=_MOST_LAYERS)
        if width % heads:
            raise InputError(f"width must be a multiple of heads ({heads}), but it is {width}.")
        super().__init__(space, outputs, width=width, heads=heads, layers=layers)
        self.items = self._main_part(space, 2, "a Box of shape [items, features]")
        self.mask = _mask_of(space, self.items)
        self.embed = dense(parts(space)[self.items].shape[1], width, rngs)
        self.context = dense(1 + _rest_width(space, self.items, self.mask), width, rngs)
        self.blocks = nnx.List(Attention(width, heads, rngs) for _ in range(layers))
        self.norm = nnx.LayerNorm(width, rngs=rngs)
        self.head = dense(width, outputs, rngs, gain=0)

    def __call__(self, observation: Any) -> jax.Array:
        named = parts(observation)
        items = jnp.asarray(named[self.items], jnp.float32)
        present = jnp.asarray(named[self.mask], bool) if self.mask else jnp.ones(len(items), bool)
        context = self.context(jnp.append(self._rest(observation, self.items, self.mask), 1))
        tokens = jnp.vstack([context, self.embed(jnp.where(present[:, None], items, 0))])
        present = jnp.append(True, present)
        for block in self.blocks[:-1]:
            tokens = block(tokens, present, len(tokens))
        return self.head(self.norm(self.blocks[-1](tokens, present, 1)[0]))


class PerAction(_Stored):
    """Weights shared across the rows of a `Box` [actions, features], one row an action.

    Each row also sees its own place, all other parts, and a summary of every row, so nothing is
    lost if the rows turn out not to be actions. With as many outputs as rows, each row gives its
    own; otherwise they come from the mean and the maximum over rows.
    """

    def __init__(self, space: Space, outputs: int, *, hidden: int = 64, rngs: nnx.Rngs) -> None:
        hidden = check_count("hidden", hidden)
        super().__init__(space, outputs, hidden=hidden)
        self.rows = self._main_part(space, 2, "a Box of shape [actions, features]")
        count, features = parts(space)[self.rows].shape
        self.by_row = outputs == count
        self.embed = dense(features, hidden, rngs)
        self.places = nnx.Param(jnp.zeros((count, hidden), jnp.float32))
        self.mix = dense(hidden, hidden, rngs, gain=1)
        self.summary = dense(2 * hidden + _rest_width(space, self.rows), hidden, rngs, gain=1)
        head = (hidden, 1) if self.by_row else (2 * hidden, outputs)
        self.head = dense(*head, rngs, gain=0)

    def __call__(self, observation: Any) -> jax.Array:
        rows = jnp.asarray(parts(observation)[self.rows], jnp.float32)
        rows = jax.nn.relu(self.embed(rows) + self.places[...])
        whole = jnp.concatenate([_pool(rows), self._rest(observation, self.rows)])
        rows = jax.nn.relu(self.mix(rows) + self.summary(whole))
        return self.head(rows)[:, 0] if self.by_row else self.head(_pool(rows))


def _pool(rows: jax.Array) -> jax.Array:
    return jnp.concatenate([rows.mean(axis=0), rows.max(axis=0)])


def default_network(observations: Space, actions: Space | None = None) -> Callable[..., Network]:
    """The class of network that suits these spaces."""
    named, tables, images = parts(observations), _boxes(observations, 2), _boxes(observations, 3)
    if images and math.prod(named[images[0]].shape[:2]) > _LARGEST_FLAT_IMAGE:
        return CNN
    if tables and _mask_of(observations, tables[0]):
        return Transformer
    if tables and isinstance(actions, Discrete) and named[tables[0]].shape[0] == actions.n:
        return PerAction
    return MLP


def check_network(name: str, network: Any) -> None:
    if not (network is None or callable(network)):
        raise InputTypeError(
            f"{name} must be a Flax NNX module, or a class or function that makes one from "
            f"(space, outputs, rngs=), but it is {network!r}."
        )


def build(network: Any, space: Space, actions: Space, outputs: int, key: jax.Array) -> Network:
    """A module as it is, or a new one from `network(space, outputs, rngs=)` or the default."""
    if network is None:
        network = default_network(space, actions)
    if not isinstance(network, nnx.Module):
        network = network(space, outputs, rngs=nnx.Rngs(key))
    return network


def apply(network: Network, observation: Any, outputs: int) -> jax.Array:
    """float32 [outputs]. One output may come as a scalar."""
    result = jnp.atleast_1d(network(observation))
    if result.shape != (outputs,):
        raise InputError(
            f"{type(network).__name__} must return shape ({outputs},) for one observation, but "
            f"it returns {result.shape}."
        )
    return result.astype(jnp.float32)
