"""Notice when a user's plain function has come to compute something else.

`jit` knows a function by its identity, so one that reads weights from a variable would go on
using those of its first call.
"""

from collections.abc import Callable
from typing import Any

import jax

from jaxsim.core.fingerprints import fingerprint
from jaxsim.core.pytree import PyTree


def version(holder: Any, call: Callable[..., Any], *arguments: Any) -> str:
    """A static argument for `jit`, which changes whenever what `call` computes does.

    It costs a trace, so it is empty unless `holder` is, or holds, a user's plain function.
    """
    if not _holds_function(holder):
        return ""
    # A new lambda each time, or the trace itself would come from the cache.
    return fingerprint(jax.make_jaxpr(lambda *given: call(*given))(*arguments))


def _holds_function(tree: Any) -> bool:
    def holds(node: Any) -> bool:
        if isinstance(node, PyTree):
            return any(map(_holds_function, vars(node).values()))
        return callable(node) and not str(getattr(node, "__module__", "")).startswith("jaxsim.")

    return any(map(holds, jax.tree.leaves(tree, lambda node: isinstance(node, PyTree))))
