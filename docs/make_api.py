"""Write docs/api.md from the docstrings: `python docs/make_api.py`."""

import inspect
import re
from importlib import import_module
from pathlib import Path

from jaxsim.agents.descriptions import written_docstring

PAGE = Path(__file__).with_name("api.md")
PACKAGES = [
    *("jaxsim", "jaxsim.agents", "jaxsim.search", "jaxsim.learn", "jaxsim.experiments"),
    *(
        "jaxsim.interop",
        "jaxsim.play",
        "jaxsim.bench",
        "jaxsim.recommend",
        "jaxsim.recommend.classic",
    ),
    *("jaxsim.envs.suika", "jaxsim.envs.grid", "jaxsim.envs.connect_four", "jaxsim.envs.automata"),
    *("jaxsim.envs.recogym", "jaxsim.envs.society"),
    *(f"jaxsim.envs.society.{name}" for name in ("interventions", "metrics", "opinions")),
    *(f"jaxsim.envs.society.{name}" for name in ("recommenders", "roleplay")),
]
OPENING = """# API reference

Made from the docstrings by `python docs/make_api.py`; edit those, not this page. A method that
only fills in [the contract of an env](writing-an-env.md#the-methods) or
[of an agent](running.md#agents) is not repeated here."""
AGENT_CONTRACT = {"check", "probabilities", "reset", "update", "sees_state"}
LONGEST_DEFAULT = 40


def public(module):
    """Its classes and functions, by name: those in `__all__`, or else those that it defines."""
    own = [
        name
        for name, value in vars(module).items()
        if name[0] != "_" and getattr(value, "__module__", None) == module.__name__
    ]
    values = {name: getattr(module, name) for name in getattr(module, "__all__", own)}
    return {name: values[name] for name in sorted(values, key=str.lower) if callable(values[name])}


def methods(kind):
    """Those with a docstring, or that ought to have one. An env's helpers need none."""
    found, is_env = {}, kind.__module__.startswith("jaxsim.envs.")
    for base in reversed(kind.__mro__):
        for name, member in vars(base).items():
            is_field = name in getattr(kind, "__dataclass_fields__", ()) and callable(member)
            is_method = isinstance(member, property) or (inspect.isroutine(member) and not is_field)
            if name[0] == "_" or not is_method or not base.__module__.startswith("jaxsim"):
                continue
            overrides = any(hasattr(parent, name) for parent in base.__mro__[1:])
            if docstring(member) or not (is_env or overrides or name in AGENT_CONTRACT):
                found[name] = base, member
    return found


def docstring(value):
    return written_docstring(value) if inspect.isclass(value) else inspect.cleandoc(_raw(value))


def _raw(value):
    return getattr(value, "func", value).__doc__ or ""


def signature(name, value):
    """With no annotations, whose text changes with the versions of Python and JAX."""
    if not callable(value) or (inspect.isclass(value) and issubclass(value, Exception | dict)):
        return name
    parameters = inspect.signature(value).parameters.values()
    bare = [
        each.replace(annotation=each.empty, default=_default(each.default))
        for each in parameters
        if each.name not in ("self", "cls")
    ]
    return f"{name}{inspect.Signature(bare)}"


class _Shown(str):
    __repr__ = str.__str__


def _default(value):
    if value is inspect.Parameter.empty:
        return value
    text = getattr(value, "__name__", None) or repr(value)
    return _Shown("..." if len(text) > LONGEST_DEFAULT or "<" in text else text)


def markdown(text):
    """Google's `Args:` sections become lists."""
    text = re.sub(r"\n {8}(?=\S)", " ", text)
    text = re.sub(r"^ {4}(\*{0,2}\w+(?:, \w+)*): ", r"- `\1`: ", text, flags=re.MULTILINE)
    text = re.sub(
        r"^(Returns|Raises|Yields):\n((?: {4}.*\n?)+)", _one_paragraph, text, flags=re.MULTILINE
    )
    return re.sub(r"^(Args|Attributes):\n", "", text, flags=re.MULTILINE)


def _one_paragraph(match):
    return f"**{match[1]}:** {' '.join(match[2].split())}\n"


def entries():
    """Each public name with its package, its value, and its methods that are not yet listed."""
    modules = [import_module(package) for package in PACKAGES]
    everything = [value for module in modules for value in public(module).values()]
    for module in modules:
        for name, value in public(module).items():
            members = methods(value) if inspect.isclass(value) else {}
            own = {
                label: member
                for label, (base, member) in members.items()
                if base is value or base not in everything
            }
            yield module, name, value, own


def page():
    links = ", ".join(f"[`{name}`](#{name.replace('.', '')})" for name in PACKAGES)
    parts, homes, current = [OPENING, links], {}, None
    for module, name, value, members in entries():
        if module is not current:
            parts += [f"## {module.__name__}", docstring(module).split("\n\n")[0]]
            current = module
        parts.append(f"### {name}")
        if value in homes:
            parts.append(f"The same as `{homes[value]}`.")
            continue
        homes[value] = f"{module.__name__}.{name}"
        parts += [f"`{signature(name, value)}`", markdown(docstring(value))]
        for label, member in members.items():
            heading = f"**`.{signature(label, getattr(value, label))}`**"
            text = f"As for `{homes[member]}`." if member in homes else markdown(docstring(member))
            homes.setdefault(member, name)
            parts.append(f"{heading} {text}")
    return "\n\n".join(part.strip() for part in parts) + "\n"


def undocumented():
    for module, name, value, members in entries():
        named = {name: value} | {f"{name}.{label}": member for label, member in members.items()}
        yield from (f"{module.__name__}.{n}" for n, each in named.items() if not docstring(each))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
