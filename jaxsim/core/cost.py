"""Rough costs of a function, read from its trace without compiling or running it."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import jax
from jax.extend import core as jex

# An axis of this prime length marks the arrays that grow with the batch.
_PROBE_LANES = 1009
_OPERATIONS_A_DRAW = 100
_DRAWS = {"random_bits", "random_split", "random_fold_in"}


def size_in_bytes(tree: Any) -> int:
    """Of a pytree of arrays, or of their shapes."""
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def equations_of(jaxpr: Any) -> Iterator[Any]:
    for equation in jaxpr.eqns:
        yield equation
        for inner in jex.jaxprs_in_params(equation.params):
            yield from equations_of(inner)


def bytes_per_lane(batched: Callable[[int], Any]) -> int:
    """What each lane adds to the inputs and outputs of the widest operation.

    Args:
        batched: Does the work for a given number of lanes. What lanes share is not counted.
    """

    def width(equation: Any) -> int:
        arrays = {id(var): var.aval for var in (*equation.invars, *equation.outvars)}.values()
        return size_in_bytes([a for a in arrays if getattr(a, "size", 1) % _PROBE_LANES == 0])

    jaxpr = jax.make_jaxpr(lambda: batched(_PROBE_LANES))().jaxpr
    return max(1, max(map(width, equations_of(jaxpr)), default=0) // _PROBE_LANES)


def operations(function: Callable[..., Any], *arguments: Any) -> float:
    """How many elements the function computes. Infinite if it has a loop or a side effect."""
    jaxpr = jax.make_jaxpr(function)(*arguments).jaxpr
    total = math.inf if jaxpr.effects else 0.0
    for equation in equations_of(jaxpr):
        name = equation.primitive.name
        if name in ("while", "scan") or "callback" in name:
            return math.inf
        elements = sum(getattr(var.aval, "size", 0) for var in equation.outvars)
        total += elements * (_OPERATIONS_A_DRAW if name in _DRAWS else 1)
    return total
