"""`jaxsim train`: learn an agent, save it, and plot the curve."""

import enum
import math
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import jaxsim
from jaxsim.cli import options
from jaxsim.core.errors import InputError
from jaxsim.core.extras import MissingExtraError, require

if TYPE_CHECKING:
    from jaxsim.core.env import Env
    from jaxsim.learn.trainer import Trainer

_REPORTED = ("steps", "moves", "return", "length", "entropy", "kl", "explained_variance", "match")


class Method(enum.StrEnum):
    PPO = "ppo"
    CLONE = "clone"
    TD = "td"


def train(
    env_name: options.EnvName,
    method: Annotated[
        Method, typer.Option("--trainer", case_sensitive=False, help="PPO, Clone or AfterstateTD.")
    ] = Method.PPO,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Steps to train for, or moves to clone.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Where to save the agent. [default: ENV.jaxsim, if new]")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Where to draw the curve. [default: OUT, as .png]")
    ] = None,
    teacher: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="The agent or dataset to clone.")
    ] = None,
    start: Annotated[Path | None, typer.Option(help="A saved agent to go on from.")] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(help="Keep progress here; the same command then resumes.")
    ] = None,
    tuning: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="NAME=VALUE", help="Change a setting of the trainer."),
    ] = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Train an agent, save it, and plot its learning curve.

    Without Matplotlib, which the `plot` extra installs, the curve is left out.

    \b
    Examples:
      jaxsim train four_rooms --steps 200000
      jaxsim train connect_four --with entropy_weight=0.05 --checkpoint progress.jaxsim
      jaxsim train maze --trainer clone --teacher shortest_path --out student.jaxsim
    """
    import jax

    env = options.make_env(env_name, settings)
    trainer = _trainer(method, env, steps, teacher, start, options.parse_settings(tuning))
    usual = Path(f"{options.file_stem(env_name)}.jaxsim")
    if out is None and usual.exists():
        raise InputError(f"{usual} exists. Pass --out with a new name, or {usual} to replace it.")
    draws = plot is not None or _can_plot()
    _check_places(out or usual, plot, checkpoint, draws)
    began = time.perf_counter()
    run = trainer.train(env, jax.random.key(seed), checkpoint=checkpoint)
    seconds = time.perf_counter() - began
    out = out.expanduser() if out else options.unused(usual)  # Another run may have taken it.
    if draws and plot is None:
        # Only the curve of an agent that is being replaced may be replaced.
        plot = out.with_suffix(".png") if out.exists() else options.unused(out.with_suffix(".png"))
    jaxsim.save(out, run.agent)
    if plot:
        jaxsim.learn.plot_history(run.history, plot, f"{type(trainer).__name__} on {env_name}")

    figures = {name: _latest(run.history[name]) for name in _REPORTED if name in run.history}
    if as_json:
        about = {"env": env_name, "trainer": method.value, "seed": seed, "seconds": seconds}
        options.print_json(about | figures | {"agent": str(out), "plot": plot and str(plot)})
        return
    print(f"Trained in {seconds:,.1f} s. At the end:")
    for name, figure in figures.items():
        if math.isfinite(figure):
            digits = ",.0f" if abs(figure) >= 1000 else ".4g"
            print(f"  {name.replace('_', ' '):<20}{figure:{digits}}")
    print(f"Saved the agent to {out}{f', and its curve to {plot}' if plot else ''}.")


def _trainer(
    method: Method,
    env: "Env",
    steps: int | None,
    teacher: str | None,
    start: Path | None,
    tuning: dict[str, Any],
) -> "Trainer":
    if (method is Method.CLONE) != (teacher is not None):
        raise InputError("--trainer clone and --teacher go together. Pass both, or neither.")
    if tuning.get("epochs") == 0:
        raise InputError("epochs is 0, so nothing would be learned. Make it at least 1.")
    if steps is not None:
        tuning["moves" if method is Method.CLONE else "total_steps"] = steps
    if start is not None:
        agent = jaxsim.load(start)
        value = getattr(agent, "value", None)
        tuning["start"] = value if method is Method.TD and value is not None else agent
    if teacher is not None:
        stored = jaxsim.load(teacher) if Path(teacher).suffix else None
        is_dataset = isinstance(stored, jaxsim.learn.Demonstrations)
        tuning["teacher"] = stored if is_dataset else options.make_agent(teacher, env)
    learn = jaxsim.learn
    kinds = {Method.PPO: learn.PPO, Method.CLONE: learn.Clone, Method.TD: learn.AfterstateTD}
    return kinds[method](**tuning)


def _check_places(out: Path, plot: Path | None, checkpoint: Path | None, draws: bool) -> None:
    """Checked now, so that a long run is not lost to a slip in a path."""
    from jaxsim.core.files import check_writable
    from jaxsim.learn.curves import picture_format

    check_writable(out)
    if draws:
        plot = plot or out.with_suffix(".png")
        picture_format(plot)
    places = [path.expanduser().resolve() for path in (out, plot, checkpoint) if path]
    if len(set(places)) < len(places):
        raise InputError("--out, --plot and --checkpoint must each name a different file.")


def _can_plot() -> bool:
    try:
        require("plot", "Drawing the learning curve")
    except MissingExtraError as error:
        print(f"{error} Training goes on without it.", file=sys.stderr)
        return False
    return True


def _latest(column: Any) -> Any:
    """The last figure that is known: a return is not, where no episode ended."""
    return next((x for x in reversed(column.tolist()) if math.isfinite(x)), math.nan)
