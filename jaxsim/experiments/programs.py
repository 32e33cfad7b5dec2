"""Trace a trial once for each set of static values, and say what is wrong if that fails."""

import dataclasses
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import core as jex

from jaxsim.core import cost
from jaxsim.core import devices as hardware
from jaxsim.core.errors import InputError, InputTypeError
from jaxsim.core.fingerprints import fingerprint
from jaxsim.experiments.axes import Axis
from jaxsim.experiments.trials import SEED, Trials

Trial = Callable[..., Mapping[str, Any]]
Shapes = dict[str, jax.ShapeDtypeStruct]


@dataclasses.dataclass(frozen=True)
class Program:
    """One trial with its static values fixed. Programs that compute the same are equal."""

    fingerprint: str
    trial_id: int
    callbacks: frozenset[int]  # by id, as two may look alike and close over different values
    static: dict[str, Any] = dataclasses.field(compare=False)
    inputs: Shapes = dataclasses.field(compare=False)
    results: Shapes = dataclasses.field(compare=False)  # in the order that the trial gave them
    jaxpr: Any = dataclasses.field(compare=False)
    trial: Trial = dataclasses.field(compare=False)  # held, so that its id is not used again

    def __call__(self, key: jax.Array, values: dict[str, jax.Array]) -> dict[str, jax.Array]:
        results = jex.jaxpr_as_fun(self.jaxpr)(*jax.tree.leaves((key, values)))
        return dict(zip(sorted(self.results), results, strict=True))


def input_shapes(trials: Trials) -> Shapes:
    """The shape and dtype in which a trial gets each traced axis."""
    traced = {name: axis for name, axis in trials.axes.items() if name not in trials.static}
    return {name: _input_shape(name, axis) for name, axis in traced.items()}


def _input_shape(name: str, axis: Axis) -> jax.ShapeDtypeStruct:
    try:
        values = axis.column if axis.meanings is None else np.array(list(axis.meanings.values()))
    except ValueError:
        values = axis.column
    if values.dtype.kind not in "bif":
        raise InputError(
            f"The axis {name!r} holds {axis.value(0)!r}, and only numbers, or tuples of one "
            f"length, can share a compiled program. Name it in static=[{name!r}]."
        )
    dtype = jax.dtypes.canonicalize_dtype(values.dtype)
    if dtype.kind == "i" and (values.astype(dtype) != values).any():
        raise InputError(
            f"The axis {name!r} holds {values.flat[abs(values).argmax()]:,}, which {dtype} "
            f"cannot. Write it as a decimal, or name it in static=[{name!r}]."
        )
    return jax.ShapeDtypeStruct(values.shape[1:], dtype)


def trace(trial: Trial, point: dict[str, Any], inputs: Shapes) -> Program:
    """The program for this point, and for all that differ from it only in the axes `inputs`."""
    _check_signature(trial, point)
    try:
        jaxpr, results = _trace(trial, point, inputs)
    except Exception as error:
        if not inputs or _fails(trial, point, {}):
            raise
        blamed = [name for name in inputs if _fails(trial, point, {name: inputs[name]})]
        blamed = blamed or list(inputs)
        static = [name for name in point if name in blamed or name not in inputs]
        raise InputError(
            f"The trial needs the value of {' and '.join(map(repr, blamed))} while it compiles: "
            f"to set a shape, a static setting or a Python branch. Pass static={static}, which "
            "compiles once for each value."
        ) from error
    return Program(
        fingerprint=fingerprint(jaxpr, sorted(inputs), sorted(results)),
        trial_id=id(trial),
        callbacks=_callbacks(jaxpr),
        static={name: value for name, value in point.items() if name not in inputs},
        inputs=inputs,
        results=results,
        jaxpr=jaxpr,
        trial=trial,
    )


def _callbacks(jaxpr: Any) -> frozenset[int]:
    steps = cost.equations_of(jaxpr)
    return frozenset(id(step.params["callback"]) for step in steps if "callback" in step.params)


def _check_signature(trial: Trial, point: dict[str, Any]) -> None:
    try:
        inspect.signature(trial).bind(None, **point)
    except TypeError as error:
        raise InputTypeError(
            f"The trial must be callable as trial({', '.join(['key', *point])}), with the axes "
            f"passed by name: {error}."
        ) from None


def _trace(trial: Trial, point: dict[str, Any], inputs: Shapes) -> tuple[Any, Shapes]:
    shapes: Shapes = {}

    def run(key: jax.Array, values: dict[str, jax.Array]) -> dict[str, jax.Array]:
        results = dict(_columns(trial(key, **point | values), taken={*point, SEED}))
        shapes.update({n: jax.ShapeDtypeStruct(r.shape, r.dtype) for n, r in results.items()})
        return results

    with hardware.one_device():
        return jax.make_jaxpr(run)(jax.random.key(0, impl="threefry2x32"), inputs), shapes


def _fails(trial: Trial, point: dict[str, Any], inputs: Shapes) -> bool:
    try:
        _trace(trial, point, inputs)
    except Exception:
        return True
    return False


def _columns(results: Any, taken: set[str], prefix: str = "") -> Iterator[tuple[str, jax.Array]]:
    """A dict within the dict gives columns named like `metrics.trees`."""
    if not isinstance(results, Mapping) or not (results or prefix):
        raise InputTypeError(
            "The trial must return a dict of arrays, such as {'score': score}, but it returns "
            f"{'an empty one' if isinstance(results, Mapping) else type(results).__name__}."
        )
    for label, value in results.items():
        name = f"{prefix}{label}"
        if isinstance(value, Mapping):
            yield from _columns(value, taken, f"{name}.")
            continue
        if name in taken:
            raise InputError(f"The trial returns {name!r}, which is already a column. Rename it.")
        taken.add(name)
        yield name, _numbers(name, value)


def _numbers(name: str, value: Any) -> jax.Array:
    try:
        array = jnp.asarray(value)
    except (TypeError, ValueError):
        given = type(value).__name__
    else:
        if jnp.issubdtype(array.dtype, jnp.floating):
            return array.astype(jnp.float32) if array.dtype.itemsize < 4 else array
        if array.dtype == bool or jnp.issubdtype(array.dtype, jnp.integer):
            return array
        given = str(array.dtype)
    raise InputTypeError(f"The result {name!r} must be real numbers, but its type is {given}.")


def column_types(programs: list[Program]) -> dict[str, str]:
    """Such as "float32", or "float32[]" for curves, whose length may vary with static values."""
    first, *others = (
        {name: f"{shape.dtype}{'[]' * shape.ndim}" for name, shape in program.results.items()}
        for program in programs
    )
    for program, types in zip(programs[1:], others, strict=True):
        if types != first:
            raise InputError(
                f"The trial returns {first} at {programs[0].static}, but {types} at "
                f"{program.static}. One table needs the same names and dtypes from all."
            )
    return first
