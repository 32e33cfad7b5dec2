"""`jaxsim bench`: time this machine."""

import dataclasses
import functools
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jaxsim.cli import options
from jaxsim.core.errors import InputError
from jaxsim.core.progress import progress_bar

if TYPE_CHECKING:
    from jaxsim.bench import Case, Result
    from jaxsim.core.env import Env

_RANDOM_BATCH, _AGENT_BATCH = 1024, 64  # An agent that searches takes far longer over an episode.


def bench(
    subjects: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SUBJECT]...",
            help="An environment, your own as my_module:MyEnv, or one of search, learning, logs "
            "and sweeps. [default: all that ship]",
        ),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Time every interface and batch, not just the headline.")
    ] = False,
    interfaces: Annotated[
        list[str] | None,
        typer.Option(
            "--interface",
            metavar="NAME",
            help="For an environment: vmap, loop, rollout, evaluate, command, python, "
            "gymnasium, gymnasium-env or pettingzoo. Repeat it to compare.",
        ),
    ] = None,
    batches: Annotated[
        list[int] | None, typer.Option("--batch", help="Instances at once. Repeat it to compare.")
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Who plays. [default: random]")
    ] = None,
    seconds: Annotated[float, typer.Option(min=0, max=3600, help="To time each row for.")] = 1.0,
    cores: Annotated[int | None, typer.Option(help="Pin to this many. [default: all]")] = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Print this machine's hardware, and its rate, compile time and peak memory on each subject.

    \b
    Examples:
      jaxsim bench
      jaxsim bench connect_four --all
      jaxsim bench forest_fire --set height=200 --batch 64 --interface loop
    """
    from jaxsim import bench as suite
    from jaxsim.bench import tables

    if (settings or agent) and len(subjects or ()) != 1:
        raise InputError("--set and --agent need one environment, as in `jaxsim bench suika`.")
    machine, cases = suite.machine(cores), []
    for subject in subjects or [s for s in suite.subjects() if _offers(s, interfaces, everything)]:
        if settings or agent or ":" in subject or subject.endswith(".py"):
            cases += _custom(subject, settings, agent, everything, interfaces, batches)
        else:
            cases += suite.cases(
                subject,
                everything=everything,
                interfaces=interfaces or (),
                batches=batches or (),
                accelerator=machine["platform"] != "cpu",
            )
    for name in set(interfaces or ()) - {case.interface for case in cases}:
        raise InputError(f"Nothing here is timed through {name!r}. Mend or drop that --interface.")
    if machine["platform"] == "cpu":
        _warn_of_an_unused_gpu()
    if as_json:
        options.print_json({"machine": machine})
    else:
        options.show(tables.describe(machine))
    results: list[Result] = []
    try:
        with progress_bar("bench", len(cases)) as report:
            for result in suite.run(cases, seconds=seconds, seed=seed, cores=cores):
                results.append(result)
                report(len(results), result.work)
                if as_json:
                    options.print_json(dataclasses.asdict(result))
    finally:  # After Ctrl-C, the finished rows are still shown.
        if results and not as_json:
            _print_table(results)
    failures = [result for result in results if result.error]
    for result in failures:
        print(f"Error: {result.work}, {result.interface}: {result.error}", file=sys.stderr)
    if failures:
        raise typer.Exit(1)


def _offers(subject: str, interfaces: list[str] | None, everything: bool) -> bool:
    from jaxsim.bench import catalogue

    try:
        return bool(catalogue.cases(subject, everything=everything, interfaces=interfaces or ()))
    except InputError:
        return False


def _warn_of_an_unused_gpu() -> None:
    """JAX does so as it starts, but nobody hears the processes that do the timing."""
    import jax

    options.start_jax()
    jax.devices()


def _make_env(name: str, /, **settings: Any) -> "Env":
    return options.make_env(name, [f"{key}={value!r}" for key, value in settings.items()])


def _inspect(name: str, assignments: list[str] | None, agent: str | None) -> tuple[str, bool]:
    """The unit, and if the agent has a memory. Bad input is refused here, before any timing."""
    from jaxsim.core.actor import Actor

    env = options.make_env(name, assignments)
    player = options.make_agent(agent, env) if agent else None
    return f"{env.step_name}s", Actor(env=env, agent=player).remembers


def _custom(
    name: str,
    assignments: list[str] | None,
    agent: str | None,
    everything: bool,
    interfaces: list[str] | None,
    batches: list[int] | None,
) -> list["Case"]:
    from jaxsim.bench import Play, catalogue, worker
    from jaxsim.bench.records import BATCHES

    unit, remembers = worker.in_fresh_process(functools.partial(_inspect, name, assignments, agent))
    play = Play(
        name,
        options.parse_settings(assignments),
        agent,
        unit=unit,
        make_env=_make_env,
        make_agent=options.make_agent,
    )
    every = catalogue.WITH_AGENT if agent else catalogue.EVERY
    if remembers:
        every = tuple(name for name in every if name not in ("vmap", "loop"))
    names = interfaces or (every if everything else ["evaluate"])
    usual = _AGENT_BATCH if agent else _RANDOM_BATCH
    return list(play.cases(names, batches or (BATCHES if everything else [usual])))


def _print_table(results: list["Result"]) -> None:
    from jaxsim.bench import tables

    table = options.table(*tables.HEADINGS)
    for column in table.columns[2:]:
        column.justify = "right"
    for result in results:
        table.add_row(*tables.cells(result))
    options.show(table)
