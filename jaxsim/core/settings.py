"""What a field's annotation says: whether it is static, and which values it takes."""

import numbers
import types
import typing
from typing import Any, Literal

import jax
import numpy as np

from jaxsim.core.errors import InputError, InputTypeError, unknown_name
from jaxsim.core.spaces import Box, Discrete, MultiDiscrete

_NONE = type(None)
_STATIC_KINDS = {int, bool, str, tuple, Literal, _NONE}
_DESCRIPTIONS = {
    int: "a whole number",
    bool: "True or False",
    str: "text",
    tuple: "a tuple",
    float: "a number",
    _NONE: "None",
}


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return typing.get_args(annotation) if is_union else (annotation,)


def _kind(annotation: Any) -> Any:
    return typing.get_origin(annotation) or annotation


def is_static(annotation: Any) -> bool:
    kinds = _STATIC_KINDS | {Box, Discrete, MultiDiscrete}
    return all(_kind(option) in kinds for option in _alternatives(annotation))


def checked(name: str, value: Any, annotation: Any, static: bool) -> Any:
    """Return `value` in the form that its annotation asks for. Other types pass unchecked."""
    options = _alternatives(annotation)
    kinds = [_kind(option) for option in options]
    if not set(kinds) <= _STATIC_KINDS | {float}:
        return value
    choices = [c for option in options if _kind(option) is Literal for c in typing.get_args(option)]
    if value is None and _NONE in kinds:
        return None
    if isinstance(value, jax.Array | np.ndarray) and float not in kinds and value.shape == ():
        value = value if isinstance(value, jax.core.Tracer) else value.item()
    if isinstance(value, bool | np.bool_):
        if bool in kinds:
            return bool(value)
    elif isinstance(value, str | numbers.Integral) and value in choices:
        return choices[choices.index(value)]
    elif isinstance(value, numbers.Integral) and int in kinds:
        return int(value)
    elif isinstance(value, numbers.Real) and float in kinds:
        return float(value)
    elif isinstance(value, jax.Array | np.ndarray) and float in kinds:
        return value if jax.dtypes.issubdtype(value.dtype, np.floating) else value.astype("float32")
    elif isinstance(value, str) and str in kinds:
        return value
    elif isinstance(value, tuple | list) and tuple in kinds:
        return tuple(value)
    if isinstance(value, jax.core.Tracer):
        if not static:
            return value
        raise InputTypeError(
            f"{name} is static, so jit and vmap cannot trace it. Loop over it or, in a class of "
            "your own, annotate it as jax.Array."
        )
    if choices:
        raise unknown_name(name, value, choices)
    wanted = " or ".join(_DESCRIPTIONS[kind] for kind in kinds)
    raise InputTypeError(f"{name} must be {wanted}, but it is {value!r}.")


def check_not_swept(holder: Any) -> None:
    """Refuse an array in a field annotated `float`, at any depth. `vmap` would have split it."""
    for name, rule in getattr(holder, "_rules", {}).items():
        value, kinds = getattr(holder, name), set(map(_kind, _alternatives(rule.annotation)))
        if kinds - _STATIC_KINDS == {float} and np.shape(value):
            raise InputError(
                f"{type(holder).__name__}'s {name} must be one number here, but it is an array of "
                f"shape {value.shape}. To try each value, use jaxsim.sweep, or jax.vmap a function "
                "that makes the env from one. If it is meant to be an array, annotate it jax.Array."
            )
        check_not_swept(value)


def check_range(name: str, value: Any, low: float | None, high: float | None) -> None:
    """Refuse a concrete number, or array of them, outside the bounds. NaN is outside any."""
    if value is None or any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(value)):
        return
    values = np.asarray(value, float)
    if low is not None and not np.all(values >= low):
        raise InputError(f"{name} must be at least {low:,}, but it is {value}.")
    if high is not None and not np.all(values <= high):
        raise InputError(f"{name} must be at most {high:,}, but it is {value}.")
    if (low, high) != (None, None) and not np.all(np.isfinite(values)):
        raise InputError(f"{name} must be finite, but it is {value}.")
