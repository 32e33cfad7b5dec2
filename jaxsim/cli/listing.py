"""`jaxsim list`: the environments, their settings and their agents."""

import reprlib
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

import jaxsim
from jaxsim.cli import options
from jaxsim.core.errors import MAX_COUNT, InputError

if TYPE_CHECKING:
    from jaxsim.agents.descriptions import Description, Setting
    from jaxsim.core.env import Env

_BRIEF = reprlib.Repr()
_BRIEF.maxtuple = _BRIEF.maxlist = 12
_BRIEF.maxstring = 48


def list_envs(
    env_name: Annotated[
        str | None,
        typer.Argument(metavar="ENV", help=f"{options.ENV_HELP} By default, all in brief."),
    ] = None,
    settings: options.Settings = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=options.MAX_SEED, help="Also draw this seed's first state."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Show the environments, with their settings and agents.

    \b
    Examples:
      jaxsim list
      jaxsim list suika --set observation=columns
      jaxsim list maze --seed 1
    """
    if env_name is None and (settings or seed is not None):
        raise InputError("--set and --seed need an environment, as in `jaxsim list maze --seed 1`.")
    for name in jaxsim.env_names() if env_name is None else [env_name]:
        env = options.make_env(name, settings)
        found = jaxsim.describe(env)
        start = None if seed is None else _first_state(env, seed)
        if as_json:
            options.print_json({"env": name} | _record(found) | ({"start": start} if start else {}))
        elif env_name is None:
            _print_brief(name, found)
        else:
            _print_whole(found, changed=options.parse_settings(settings))
            if start:
                print(f"\n{start}")
    if env_name is None and not as_json:
        print("For one's spaces, defaults and limits, run `jaxsim list ENV`.")


def _first_state(env: "Env", seed: int) -> str:
    import jax

    batch, _ = jaxsim.VectorEnv(env, 1).reset(jax.random.key(seed))
    return env.render(jax.tree.map(lambda leaf: leaf[0], batch.state), "text")


def _record(found: "Description") -> dict[str, Any]:
    spaces = {name: _space(getattr(found, name)) for name in ("action_space", "observation_space")}
    settings = {name: vars(setting) for name, setting in found.settings.items()}
    return vars(found) | spaces | {"settings": settings}


def _space(space: Any) -> Any:
    if isinstance(space, Mapping):
        return {name: _space(part) for name, part in space.items()}
    return repr(space)


def _print_brief(name: str, found: "Description") -> None:
    summary = " ".join(found.about.split("\n\n")[0].split())
    _print_pairs({name: summary, "  settings": [*found.settings], "  agents": found.agents})
    print()


def _print_whole(found: "Description", changed: Collection[str]) -> None:
    if found.about:
        print(found.about, end="\n\n")
    pairs: dict[str, Any] = {"Players": str(found.players)}
    for label, space in ("Action", found.action_space), ("Observation", found.observation_space):
        if isinstance(space, Mapping):
            pairs[label] = "\n".join(f"{name}: {part}" for name, part in space.items())
        else:
            pairs[label] = repr(space)
    _print_pairs(pairs | {"Agents": found.agents})
    table = options.table("Setting", "Value" if changed else "Default", "Allowed", "Recompiles")
    for name, setting in found.settings.items():
        note = f" (default {_brief(setting.default)})" if name in changed else ""
        recompiles = "yes" if setting.static else "no"
        table.add_row(name, _brief(setting.value) + note, _allowed(setting), recompiles)
    options.show(table)


def _print_pairs(pairs: Mapping[str, str | list[str]]) -> None:
    from rich.table import Column, Table

    grid = Table.grid(Column(min_width=13, no_wrap=True), Column(overflow="fold"), padding=(0, 1))
    for label, value in pairs.items():
        grid.add_row(label, value if isinstance(value, str) else ", ".join(value))
    options.show(grid)


def _brief(value: Any) -> str:
    return _BRIEF.repr(value.tolist() if hasattr(value, "tolist") else value)


def _allowed(setting: "Setting") -> str:
    low, high = setting.low, None if setting.high == MAX_COUNT else setting.high
    if low is not None and high is not None:
        return f"{low:,.12g} to {high:,.12g}"
    if low is not None or high is not None:
        return f"from {low:,.12g}" if high is None else f"up to {high:,.12g}"
    return ", ".join(map(str, setting.choices))
