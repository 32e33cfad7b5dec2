"""The options that commands share, and what they turn into."""

import ast
import contextlib
import contextvars
import itertools
import json
import logging
import math
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

import jaxsim
from jaxsim.core.errors import InputError, unknown_name

if TYPE_CHECKING:
    from rich.table import Table

    from jaxsim.core.env import Agent, Env

ENV_HELP = "An environment's name, such as suika, or your own as my_module:MyEnv."
MAX_SEED = 2**32 - 1
_json_output: contextvars.ContextVar[TextIO | None] = contextvars.ContextVar("json", default=None)


@contextlib.contextmanager
def _only_json_on_stdout() -> Iterator[None]:
    """What a library or a user's env prints goes to standard error instead."""
    token = _json_output.set(sys.stdout)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        _json_output.reset(token)


def _on_json(context: typer.Context, wanted: bool) -> bool:
    if wanted:
        # The root is closed even if a later argument is refused.
        context.find_root().with_resource(_only_json_on_stdout())
    return wanted


EnvName = Annotated[str, typer.Argument(metavar="ENV", help=ENV_HELP)]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Change a setting that `jaxsim list ENV` shows."
    ),
]
Seed = Annotated[int, typer.Option(min=0, max=MAX_SEED, help="Fixes all luck.")]
AsJson = Annotated[
    bool, typer.Option("--json", callback=_on_json, help="Print JSON, one object a line.")
]

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    """Values are Python literals, such as 0.5 or (64, 48). Anything else is text."""
    settings = {}
    for assignment in assignments or []:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not (name and equals):
            raise InputError(
                f"Write a setting as name=value, as in friction=0.2, not {assignment!r}."
            )
        try:
            settings[name] = (
                _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
            )
        except (ValueError, SyntaxError, TypeError):
            settings[name] = text
    return settings


def start_jax() -> None:
    """Use every core, and keep compiled programs for the next run."""
    import jax
    import platformdirs

    logging.getLogger("jax._src.xla_bridge").addFilter(_name_the_gpu_fix)
    jaxsim.use_all_cores()
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("jaxsim"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


def _name_the_gpu_fix(record: logging.LogRecord) -> bool:
    """JAX itself warns of an NVIDIA card that it cannot use, but does not say what to do."""
    if "CUDA-enabled jaxlib is not installed" in str(record.msg):
        record.msg += ' To use it, run `pip install "jax[cuda13]"`.'
    return True


def find_env(name: str) -> "type[Env] | Env":
    """The class of that name; or for `module:Name` or `file.py:Name`, what the user defined."""
    from jaxsim.core.env import Env

    source, colon, attribute = name.rpartition(":")
    if not colon:
        if name.endswith(".py"):
            raise InputError(f"Name the environment's class too, as in {name}:MyEnv.")
        return jaxsim.envs.env_class(name)
    own = {
        label: value
        for label, value in vars(_import(source)).items()
        if isinstance(value, Env) or (isinstance(value, type) and Env in value.__mro__[1:])
    }
    if not own:
        raise InputError(f"{source} defines no environment. Write a subclass of jaxsim.Env.")
    if attribute not in own:
        raise unknown_name(f"environment in {source}", attribute, own)
    return own[attribute]


def _import(source: str) -> Any:
    """Modules are looked for where Python would for a script: in its folder, or the current one."""
    path = Path(source).expanduser()
    is_file = path.suffix == ".py"
    folder, name = (path.parent, path.stem) if is_file else (Path(), source)
    absent = InputError(f"Cannot find {source}. Check its name, or give the path of its .py file.")
    if not name or name.startswith(".") or (is_file and not path.is_file()):
        raise absent
    sys.path.insert(0, str(folder.resolve()))
    try:
        module = import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise absent from None
        raise
    if is_file and Path(getattr(module, "__file__", None) or "").resolve() != path.resolve():
        raise InputError(f"Python already has a module called {name}. Rename {source}.")
    return module


def file_stem(env_name: str) -> str:
    """What to call a file that is named after the env."""
    return env_name.rpartition(":")[2]


def unused(path: Path) -> Path:
    """That path or, if it is taken, the first free one of NAME-2, NAME-3 and so on."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], numbered) if not each.exists())


def make_env(name: str, assignments: list[str] | None) -> "Env":
    """Every command's first step, so it also starts JAX."""
    settings = parse_settings(assignments)
    start_jax()
    found = find_env(name)
    return found(**settings) if isinstance(found, type) else found.replace(**settings)


def make_agent(name: str, env: "Env") -> "Agent":
    """An agent by name, or from a file that `jaxsim.save` wrote."""
    from jaxsim.agents.table import find

    return find(name, env)


def table(*headings: str) -> "Table":
    from rich import box
    from rich.table import Column, Table

    return Table(*(Column(heading, overflow="fold") for heading in headings), box=box.SIMPLE_HEAD)


def show(renderable: Any) -> None:
    """Users' text in it stays text."""
    from rich.console import Console

    Console(markup=False, emoji=False, highlight=False).print(renderable)


def print_json(record: dict[str, Any]) -> None:
    """Strict JSON has no NaN or infinity, so those become null."""

    def strict(value: Any) -> Any:
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, dict):
            return {name: strict(inner) for name, inner in value.items()}
        if isinstance(value, list | tuple):
            return [strict(inner) for inner in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    print(json.dumps(strict(record), default=repr), file=_json_output.get(), flush=True)
