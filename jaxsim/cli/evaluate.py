"""`jaxsim evaluate`: score agents on the same luck."""

import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

import jaxsim
from jaxsim.cli import options

if TYPE_CHECKING:
    from jaxsim.core.env import Agent, Env
    from jaxsim.core.evaluation import Evaluation


def evaluate(
    env_name: options.EnvName,
    agent_names: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            metavar="NAME|FILE",
            help="An agent's name, or a saved one. Repeat it to compare. [default: random]",
        ),
    ] = None,
    episodes: Annotated[int, typer.Option(help="How many each agent plays.")] = 100,
    max_steps: Annotated[int | None, typer.Option(help="Cut episodes off here.")] = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Score agents over whole episodes, on the same luck.

    Prints each agent's mean score with its 95% interval. `jaxsim list` names the agents. In a
    game for two, each plays against itself.

    \b
    Examples:
      jaxsim evaluate suika --agent random --agent greedy --episodes 16
      jaxsim evaluate four_rooms --agent four_rooms.jaxsim --set slip=0.1 --json
    """
    import jax

    from jaxsim.core.env import overrides

    env = options.make_env(env_name, settings)
    agents = [(name, options.make_agent(name, env)) for name in agent_names or ["random"]]
    records = []
    for name, agent in agents:
        result = jaxsim.evaluate(
            env, agent, jax.random.key(seed), episodes, max_steps=max_steps, label=name
        )
        heading = {"env": env_name, "agent": name, "seed": seed, "oracle": _is_oracle(env, agent)}
        records.append(heading | _summary(result))
        if as_json:
            options.print_json(records[-1])
    if not as_json:
        _print_table(records, env.step_name)
    if overrides(env, "player"):
        print(
            "Each agent played both sides, and a score is the first player's. To compare agents, "
            "use jaxsim.match or jaxsim.tournament."
        )


def _is_oracle(env: "Env", agent: "Agent") -> bool:
    plans = isinstance(agent, jaxsim.search.Searcher) or getattr(agent, "sees_state", False)
    return env.hidden_state and plans


def _summary(result: "Evaluation") -> dict[str, Any]:
    return {
        "episodes": len(result.returns),
        "mean": float(result.mean),
        "interval": [float(bound) for bound in result.interval],
        "mean_length": float(result.lengths.mean()),
        "truncated": int(result.truncated.sum()),
        "steps_per_second": int(result.lengths.sum()) / result.seconds,
        "metrics": {name: each.mean(axis=0).tolist() for name, each in result.metrics.items()},
    }


def _print_table(records: list[dict[str, Any]], step: str) -> None:
    table = options.table("Agent")
    for heading in "Episodes", "Mean score", "95% interval", f"Mean {step}s", f"{step}s/s":
        table.add_column(heading.capitalize(), justify="right", overflow="fold")
    for record in records:
        low, high = record["interval"]
        places = _decimal_places(high - low)
        table.add_row(
            record["agent"] + " (oracle)" * record["oracle"],
            f"{record['episodes']:,}",
            f"{record['mean']:,.{places}f}",
            f"{low:,.{places}f} to {high:,.{places}f}" if math.isfinite(high - low) else "none",
            f"{record['mean_length']:,.1f}",
            f"{record['steps_per_second']:,.0f}",
        )
    options.show(table)


def _decimal_places(width: float) -> int:
    """Enough to show two digits of the interval's width."""
    return min(max(1 - math.floor(math.log10(width)), 0), 6) if 0 < width < math.inf else 2
