"""`jaxsim sweep`: run the sweep that a TOML file describes, and summarise it."""

import logging
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import jaxsim
from jaxsim.cli import options
from jaxsim.core.errors import InputError, unknown_name

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_MOST_ROWS, _MOST_LINES = 40, 6
_SCORE = "score"  # Every sweep has it, so no trial need be traced to check.


def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The sweep to run.")],
    env_name: Annotated[
        str | None,
        typer.Option("--env", metavar="ENV", help=f"{options.ENV_HELP} [default: the file's]"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The folder of results. [default: the file's own out]")
    ] = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Run only share I of N, counting from 0.")
    ] = None,
    show: Annotated[
        str, typer.Option(metavar="RESULT", help="The result to summarise and plot.")
    ] = _SCORE,
    plot: Annotated[Path | None, typer.Option(help="Draw the result in this picture.")] = None,
    distributed: Annotated[
        bool, typer.Option("--distributed", help="Join the other hosts of a SLURM job or TPU pod.")
    ] = False,
    trust_trial: Annotated[
        bool, typer.Option("--trust-trial", help="Go on after an upgrade or a change of hardware.")
    ] = False,
    settings: options.Settings = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=options.MAX_SEED, help="Fixes all luck. [default: the file's key]"),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Score or train over axes and seeds. The same command resumes where it stopped.

    \b
    A small fire.toml:
      env = "helicopter"
      seeds = 8
      [axes]
      agent = ["random", "greedy"]
      p = { low = 0.02, high = 0.2, count = 10 }

    \b
    Examples:
      jaxsim sweep fire.toml --plot fire.png
      jaxsim sweep fire.toml --show metrics.trees --json
      jaxsim sweep fire.toml --set height=32 --seed 1 --out runs/tall
    """
    import jax

    from jaxsim.core.atomic import atomic_path
    from jaxsim.learn.curves import picture_format

    share, ending = _shard(shard), plot and picture_format(plot)
    options.start_jax()
    if distributed:
        _join_hosts()
    env = None if env_name is None else options.find_env(env_name)
    fixed = options.parse_settings(settings)
    plan = jaxsim.experiments.read_plan(file, env=env, settings=fixed, key=seed)
    if show != _SCORE and show not in (results := plan.results()):
        raise unknown_name("result", show, results)
    out = out or plan.out
    if plot and plot.expanduser().resolve().is_relative_to(out.expanduser().resolve()):
        raise InputError(f"--plot must lie outside {out}, or pandas could not read that folder.")
    if not sys.stderr.isatty() and jax.process_index() == 0:
        _log_progress()
    table = plan.run(out=out, shard=share, trust_trial=trust_trial)
    if jax.process_index() > 0:
        return
    if len(table):
        _report(table, show, as_json)
    if plot and len(table):
        with atomic_path(plot) as temporary:
            _picture(table, show).savefig(temporary, format=ending)
    if not as_json:
        print(f"Trials{f' of shard {shard}' if shard else ''} kept in {out}: {len(table):,}.")


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)):
        raise InputError(f"--shard must be like 0/8, for the first of eight, but it is {text!r}.")
    return int(match[1]), int(match[2])


def _log_progress() -> None:
    """With no terminal for a bar, as in a batch job, write a line now and then."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("jaxsim").setLevel(logging.INFO)


def _join_hosts() -> None:
    import jax

    try:
        jax.distributed.initialize()
    except ValueError as error:
        raise InputError(
            f"--distributed found no other hosts ({error}). Start it with srun or mpirun, or on "
            "every host of a TPU pod."
        ) from None


def _report(table: "pd.DataFrame", result: str, as_json: bool) -> None:
    summary = jaxsim.experiments.summarise(table, result)
    figures = len(summary.columns)
    summary = summary.reset_index(drop=summary.index.names == [None], allow_duplicates=True)
    if as_json:
        for row in summary.itertuples(index=False):
            mean, low, high, seeds, nans = row[-figures:]
            point = dict(zip(summary.columns[:-figures], row, strict=False))
            about = {"mean": mean, "interval": [low, high], "seeds": seeds, "nan": nans}
            options.print_json({"point": point, "result": result} | about)
        return
    heading = f"{result}, with its 95% interval over seeds"
    if len(summary) > _MOST_ROWS:
        heading += f": the highest {_MOST_ROWS} of {len(summary):,}"
        summary = summary.sort_values("mean", ascending=False)[:_MOST_ROWS]
    print(heading, summary.to_string(index=False, float_format="{:.5g}".format), sep="\n")


def _picture(table: "pd.DataFrame", result: str) -> "Figure":
    from jaxsim.experiments import plots, summaries

    if summaries.is_curve(table, result):
        along = next((name for name in ("history.steps", "history.epoch") if name in table), None)
        return plots.plot_curves(table, result, along)
    counts = table[summaries.axes_of(table)].nunique().sort_values(ascending=False, kind="stable")
    if counts.empty:
        raise InputError("--plot needs an axis to plot against, and this sweep has none.")
    if counts.iloc[1:].prod() > _MOST_LINES:
        return plots.plot_heatmap(table, counts.index[0], counts.index[1], result)
    return plots.plot_lines(table, counts.index[0], result)
