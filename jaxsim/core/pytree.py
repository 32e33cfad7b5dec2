"""Frozen, keyword-only dataclasses that are pytrees: the base of envs, agents and records."""

import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import get_opaque_trace_state

from jaxsim.core import settings
from jaxsim.core.errors import InputTypeError, unknown_name

Tree = TypeVar("Tree")


def field(
    default: Any = dataclasses.MISSING,
    *,
    default_factory: Callable[[], Any] | Any = dataclasses.MISSING,
    static: bool | None = None,
    low: float | None = None,
    high: float | None = None,
) -> Any:
    """Declare a field of a `PyTree`.

    Args:
        default: Its value when none is given.
        default_factory: A function that makes the default, for arrays and other mutable values.
        static: Whether it is fixed at compile time. By default, the annotation decides.
        low: The smallest value allowed. Concrete values are checked; traced ones cannot be.
        high: The largest value allowed.
    """
    metadata = {"static": static, "low": low, "high": high}
    return dataclasses.field(default=default, default_factory=default_factory, metadata=metadata)


@dataclasses.dataclass(frozen=True)
class _Rule:
    annotation: Any
    static: bool
    low: float | None
    high: float | None


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
class PyTree:
    """Subclass it, and annotate fields as in a dataclass.

    Fields annotated `int`, `bool`, `str`, `tuple`, `Literal` or a space are static, as is one that
    holds a plain function. All others are traced leaves. Construction and `replace` check the
    values, then call `__post_init__` if there is one. JAX's own rebuilding does neither.
    """

    _rules: ClassVar[dict[str, _Rule]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._rules = _read_rules(cls)
        dataclasses.dataclass(frozen=True, kw_only=True, eq=False)(cls)
        cls.__init__ = _with_checks(cls)  # type: ignore[method-assign]
        unflatten = functools.partial(_unflatten, cls)
        jax.tree_util.register_pytree_with_keys(cls, _flatten_with_keys, unflatten, _flatten)

    def replace(self, /, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return type(self)(**{name: getattr(self, name) for name in self._rules} | changes)

    def __eq__(self, other: object) -> bool:
        """A dataclass's own comparison raises on a field that holds an array."""
        if jax.tree.structure(self) != jax.tree.structure(other):  # type: ignore[operator]
            return NotImplemented
        pairs = zip(jax.tree.leaves(self), jax.tree.leaves(other), strict=True)
        return all(a is b or (np.shape(a) == np.shape(b) and np.all(a == b)) for a, b in pairs)

    def __hash__(self) -> int:
        return hash(tuple(getattr(self, name) for name in self._rules))


def _read_rules(cls: type[PyTree]) -> dict[str, _Rule]:
    inherited: dict[str, _Rule] = {}
    for base in reversed(cls.__mro__[1:]):
        inherited |= vars(base).get("_rules", {})
    annotations = dict(inspect.get_annotations(cls))
    for name in [name for name in inherited if name in vars(cls)]:
        if isinstance(vars(cls)[name], property):
            annotations[name] = ClassVar
        else:  # Without an annotation, a dataclass would ignore the new default.
            annotations.setdefault(name, inherited[name].annotation)
    cls.__annotations__ = annotations

    rules = dict(inherited)
    for name, written in annotations.items():
        if "ClassVar" in str(written):
            rules.pop(name, None)
            continue
        declared = getattr(vars(cls).get(name), "metadata", None)
        if name in inherited and not declared:
            continue
        declared, annotation = declared or {}, _resolve(written, cls)
        static = declared.get("static")
        rules[name] = _Rule(
            annotation,
            settings.is_static(annotation) if static is None else static,
            declared.get("low"),
            declared.get("high"),
        )
    return rules


def _resolve(annotation: Any, cls: type) -> Any:
    """Evaluate a postponed annotation. One that names a later class is a traced field."""
    if not isinstance(annotation, str):
        return annotation
    module = sys.modules.get(cls.__module__)
    try:
        return eval(annotation, dict(vars(module)) if module else {})
    except NameError:
        return Any


def _with_checks(cls: Any) -> Callable[..., None]:
    init, defaults = cls.__init__, {each.name: each.default for each in dataclasses.fields(cls)}
    positional = [each.name for each in dataclasses.fields(cls) if not each.kw_only]
    parameters = inspect.signature(init).parameters
    required = [name for name in defaults if parameters[name].default is inspect.Parameter.empty]
    # `gain: float = 1` must be traced as a float, or the next value would compile again.
    whole_numbers = {
        name: defaults[name]
        for name, rule in cls._rules.items()
        if not rule.static and type(defaults[name]) is int
    }

    @functools.wraps(init)
    def checked_init(self: PyTree, /, *args: Any, **values: Any) -> None:
        if len(args) > len(positional):
            raise InputTypeError(
                f"{cls.__name__} takes settings by name, but {args[len(positional)]!r} has none. "
                f"Its settings are: {', '.join(defaults)}."
            )
        for name, value in (whole_numbers | values).items():
            if name not in self._rules:
                raise unknown_name(f"{type(self).__name__} setting", name, self._rules)
            if value is None and defaults[name] is None:
                continue
            rule = self._rules[name]
            values[name] = settings.checked(name, value, rule.annotation, rule.static)
            if (rule.low, rule.high) != (None, None):
                settings.check_range(name, values[name], rule.low, rule.high)
        given = {*positional[: len(args)], *values}
        if missing := [name for name in required if name not in given]:
            raise InputTypeError(f"{cls.__name__} needs a value for {', '.join(missing)}.")
        init(self, *args, **values)

    return checked_init


def _flatten(node: PyTree) -> tuple[list[Any], tuple[Any, ...]]:
    names, children, fixed = [], [], []
    for name, rule in node._rules.items():
        value = getattr(node, name)
        if rule.static or (callable(value) and jax.tree_util.all_leaves([value])):
            fixed.append((name, value))
        else:
            names.append(name)
            children.append(value)
    return children, (tuple(names), tuple(fixed))


def _flatten_with_keys(node: PyTree) -> tuple[list[tuple[Any, Any]], tuple[Any, ...]]:
    children, layout = _flatten(node)
    return list(zip(map(jax.tree_util.GetAttrKey, layout[0]), children, strict=True)), layout


def _unflatten(cls: type[PyTree], layout: tuple[Any, ...], children: Iterable[Any]) -> PyTree:
    names, fixed = layout
    node = object.__new__(cls)
    vars(node).update(fixed)
    vars(node).update(zip(names, children, strict=True))
    return node


def where(condition: Any, if_true: Tree, if_false: Tree) -> Tree:
    """`jnp.where` on each leaf, with the condition lined up with the leaf's leading axes."""

    def choose(yes: Any, no: Any) -> jax.Array:
        extra_axes = range(jnp.ndim(condition), jnp.ndim(no))
        return jnp.where(jnp.expand_dims(condition, tuple(extra_axes)), yes, no)

    return jax.tree.map(choose, if_true, if_false)


def is_traced(*trees: Any) -> bool:
    """Whether any leaf is being traced by `jit`, `vmap` or the like, and so has no value yet."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(trees))


def under_transform() -> bool:
    """Whether the caller is inside `jit`, `vmap` or the like, where a closure may hold tracers."""
    here = get_opaque_trace_state()
    with jax.core.eval_context():
        return here != get_opaque_trace_state()
