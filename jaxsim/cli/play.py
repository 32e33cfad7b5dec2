"""`jaxsim play`: record games, watch them, or play one yourself."""

import contextlib
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import jaxsim
from jaxsim.cli import options
from jaxsim.core.errors import InputError

if TYPE_CHECKING:
    from jaxsim.core.env import Env
    from jaxsim.play import Game, Session

Seats = tuple[str, str | None]
"""The names of an agent and of its opponent."""

_HUMAN = "human"


def play(
    env_name: options.EnvName,
    agent_names: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            metavar="NAME|FILE",
            help="An agent's name, a saved one, or human. Repeat it to set games side by side; "
            "in a game for two, a pair play each other. [default: random]",
        ),
    ] = None,
    opponent: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            help="In a game for two, who moves second. [default: an agent plays itself, and a "
            "human plays best]",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A .gif, an .mp4, or a .png of the end. [default: ENV.gif, or ENV-2.gif if that "
            "exists]",
        ),
    ] = None,
    candidates: Annotated[
        bool, typer.Option("--candidates", help="Show each action's outcome, with its points.")
    ] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Show the game live in a window.")] = False,
    episode: Annotated[int, typer.Option(help="Which episode of `jaxsim evaluate` to play.")] = 0,
    max_steps: Annotated[
        int | None, typer.Option(help="Cut the game off here. [default: the env's, or 100000]")
    ] = None,
    fps: Annotated[
        float | None, typer.Option(help="Steps shown in a second. [default: by the game's length]")
    ] = None,
    frames: Annotated[
        int | None,
        typer.Option(
            help="The most pictures; a longer game skips steps. [default: 1000, or 100 with "
            "--candidates]"
        ),
    ] = None,
    scale: Annotated[float | None, typer.Option(help="Enlarge or shrink the pictures.")] = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    as_json: options.AsJson = False,
) -> None:
    """Record games on the same luck as a GIF or MP4, or play one yourself.

    A human plays in the terminal, or forest_fire in a window. However their game ends, with q,
    Ctrl-C or the end of the input, it is saved.

    \b
    Examples:
      jaxsim play suika --agent random --agent greedy --out suika.mp4
      jaxsim play suika --agent greedy --candidates --max-steps 40
      jaxsim play connect_four --agent human --opponent minimax:4
      jaxsim play forest_fire --agent human
    """
    import jax

    env = options.make_env(env_name, settings)
    usual = Path(f"{options.file_stem(env_name)}.gif")
    looks: dict[str, Any] = {"fps": fps, "frames": frames, "scale": scale}
    jaxsim.play.animation.check_options(**looks)
    jaxsim.play.encoding.check_destination(out or options.unused(usual))
    seatings = _seatings(env, agent_names or ["random"], opponent)
    sessions = {}
    for label, seats in seatings.items():
        first, second = (_player(name, env) for name in seats)
        if candidates:
            jaxsim.play.candidates.searcher_for(env, first)
        sessions[label] = jaxsim.play.Session(
            env, first, jax.random.key(seed), opponent=second, episode=episode, max_steps=max_steps
        )

    def games() -> "dict[str, Game]":
        return {label: session.game() for label, session in sessions.items()}

    def save_and_report() -> None:
        played, saved = games(), None
        try:
            if any(game.length or game.terminated for game in played.values()):
                animation = jaxsim.play.Animation(played, candidates=candidates, **looks)
                saved = animation.save(out or options.unused(usual))
        finally:  # A full disk should not cost a person their score and their moves too.
            heading = {"env": env_name, "seed": seed, "episode": episode}
            _report(played, seatings, heading, saved, as_json)

    by_hand = [session for session in sessions.values() if any(session.humans)]
    if by_hand:  # Refuse what cannot be drawn before a person has played it.
        jaxsim.play.Animation(games(), **looks)
    try:
        interrupted = _play_out(sessions, watch, fps)
    except Exception:
        if any(session.now.step for session in by_hand):
            save_and_report()
        raise
    save_and_report()
    if interrupted:
        signal.raise_signal(signal.SIGINT)  # Now it may end the process, in the usual way.


def _play_out(sessions: "dict[str, Session]", watch: bool, fps: float | None) -> bool:
    """People go first, so that they do not wait. Returns whether Ctrl-C cut the games short."""
    by_hand = [label for label, session in sessions.items() if any(session.humans)]
    with _interrupt_ends_only_this() if by_hand or watch else contextlib.nullcontext():
        for label in by_hand + [label for label in sessions if label not in by_hand]:
            if label in by_hand:
                jaxsim.play.by_hand(sessions[label], fps)
            elif watch:
                jaxsim.play.Window(sessions[label], fps).run()
            else:
                sessions[label].finish(label=label)
        return False
    return True


def _seatings(env: "Env", names: list[str], opponent: str | None) -> dict[str, Seats]:
    """Who plays in each game, by its label."""
    from jaxsim.core.env import overrides

    names = [_HUMAN if name.strip().lower() == _HUMAN else name for name in names]
    games: list[Seats] = [(name, opponent) for name in names]
    if opponent is None and overrides(env, "player"):
        alone = [(name, "best" if name == _HUMAN else None) for name in names]
        games = [(names[0], names[1])] if len(names) == 2 else alone
    labelled = {" against ".join(filter(None, seats)): seats for seats in games}
    if len(labelled) < len(games):
        raise InputError("An agent is named twice, and on the same luck would play the same game.")
    return labelled


def _player(name: str | None, env: "Env") -> Any:
    if name is None:
        return None
    if name.strip().lower() != _HUMAN:
        return options.make_agent(name, env)
    env.controls().check()
    return _HUMAN


@contextlib.contextmanager
def _interrupt_ends_only_this() -> Iterator[None]:
    """Ctrl-C usually ends the process within moments, but a person's game has to be saved."""
    handler, alarm = signal.getsignal(signal.SIGINT), signal.set_wakeup_fd(-1)
    try:
        if handler is not signal.SIG_IGN:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        with contextlib.suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGINT, handler)
        signal.set_wakeup_fd(alarm)


def _report(
    games: "dict[str, Game]",
    seatings: dict[str, Seats],
    heading: dict[str, Any],
    saved: Path | None,
    as_json: bool,
) -> None:
    for label, game in games.items():
        agent, opponent = seatings[label]
        if as_json:
            fields = ("score", "length", "terminated", "truncated", "actions")
            record = {name: getattr(game, name) for name in fields}
            names = {"agent": agent, "opponent": opponent, "file": saved and str(saved)}
            options.print_json(heading | names | record)
        else:
            print(f"{label}: {game.summary}")
    if not as_json:
        print(f"Saved {saved}" if saved else "Nothing was saved.")
