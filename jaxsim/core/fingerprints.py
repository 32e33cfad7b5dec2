"""A hash of what a traced function computes, which is the same in another process.

Unlike a hash of the source, it sees an edit to a helper, a global or a network's weights, and
it is blind to comments and names.
"""

import hashlib
import re
import types
import weakref
from typing import Any

import jax
import numpy as np
from jax.extend import core as jex

from jaxsim.core import encoding

_ADDRESS = re.compile(r"0x[0-9a-f]+")
# These say what a step is called or where it runs. A rule for derivatives, if it is used at all,
# has already left its steps in the trace.
_IGNORED = {"name", "ctx_mesh", "in_shardings", "out_shardings", "jvp_jaxpr_fun", "rule"}
_known: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()


def fingerprint(*parts: Any) -> str:
    """Of jaxprs, arrays and plain values."""
    return hashlib.sha256(_words(parts).encode()).hexdigest()[:32]


def _words(value: Any) -> str:
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    if isinstance(value, tuple | list):
        return f"({','.join(map(_words, value))})"
    if isinstance(value, set | frozenset):
        return _words(sorted(map(_words, value)))
    if hasattr(value, "eqns"):
        if value not in _known:  # The same inner function is often called many times.
            _known[value] = fingerprint(*_steps(getattr(value, "jaxpr", value)))
        return _known[value] + _words(getattr(value, "consts", ()))
    if isinstance(value, types.CodeType):
        return _words([value.co_code.hex(), value.co_names, value.co_consts])
    if hasattr(value, "callback_func"):
        return _words(getattr(value.callback_func, "__code__", value.callback_func))
    if isinstance(value, jax.core.Tracer):
        return f"tracer {id(value)}"
    if hasattr(value, "shape") and hasattr(value, "dtype") and not isinstance(value, type):
        array = encoding.to_numpy(value) if encoding.is_array(value) else np.asarray(value)
        return f"{array.dtype}{array.shape}{hashlib.sha256(array.tobytes()).hexdigest()}"
    return _ADDRESS.sub("", repr(value))


def _steps(jaxpr: Any) -> list[str]:
    numbers: dict[Any, int] = {}

    def name(var: Any) -> str:
        form = f"{getattr(var.aval, 'dtype', '')}{getattr(var.aval, 'shape', '')}"
        if isinstance(var, jex.Literal):
            return f"{form}={_words(np.asarray(var.val))}"
        return f"{form}#{numbers.setdefault(var, len(numbers))}"

    steps = [" ".join(map(name, [*jaxpr.constvars, *jaxpr.invars]))]
    for step in jaxpr.eqns:
        settings = [(key, step.params[key]) for key in sorted(step.params.keys() - _IGNORED)]
        variables = " ".join(map(name, [*step.invars, *step.outvars]))
        steps.append(f"{step.primitive.name}{_words(settings)}{variables}")
    return [*steps, " ".join(map(name, jaxpr.outvars))]
