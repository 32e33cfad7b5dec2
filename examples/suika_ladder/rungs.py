"""Train the ladder's agents. Each stage is kept in a folder, and is not done twice."""

import functools
import time
import zlib
from typing import NamedTuple

import jax

import jaxsim
from jaxsim.agents import Random
from jaxsim.learn import (
    PPO,
    AfterstateTD,
    Clone,
    PerAction,
    Shaped,
    Transformer,
    demonstrate,
)
from jaxsim.search import Lookahead

STUDY_WEIGHT = 0.05

TABLE, PIXELS, COLUMNS = (
    jaxsim.make("suika", observation=kind) for kind in ("fruits", "channels", "columns")
)


class Rung(NamedTuple):
    label: str
    env: jaxsim.Env
    agent: object
    study: int | None = None  # the study's mean score for this kind of agent
    match: float | None = None  # a student's share of held-out moves among its teacher's best
    exact_match: float | None = None  # and the share that are the very move its teacher made


def kept(folder, name, make):
    """What `make()` returns, from the folder if it has been made before."""
    path = folder / f"{name}.jaxsim"
    if not path.exists():
        began = time.process_time()
        jaxsim.save(path, make())
        print(f"{name}: {time.process_time() - began:.0f} CPU-seconds", flush=True)
    return jaxsim.load(path)


def _key(name):
    return jax.random.key(zlib.crc32(name.encode()))


def _trained(folder, name, trainer, env):
    def train():
        run = trainer.train(env, _key(name), checkpoint=checkpoint)
        return run.replace(demonstrations=None)

    checkpoint = folder / f"{name}.checkpoint.jaxsim"
    run = kept(folder, name, train)
    checkpoint.unlink(missing_ok=True)
    return run


def _recorded(folder, name, teacher, moves, sizes):
    return kept(folder, name, lambda: demonstrate(TABLE, teacher, _key(name), moves, sizes.lanes))


def _player(run):
    return run.agent.replace(greedy=True, critic=None)


def _student(label, env, run, study):
    figures = (float(run.history[name][-1]) for name in ("match", "exact_match"))
    return Rung(label, env, _player(run), study, *figures)


def lower_pile(env, state, action, afterstate):
    return 2 * (1 - afterstate.height / env.line)


def ppo_on_columns(folder, sizes):
    trainer = PPO(
        total_steps=sizes.column_steps,
        num_envs=2 * sizes.lanes,
        network=functools.partial(PerAction, hidden=32),
        epochs=2,
        minibatches=16,
        discount=0.95,
        gae_lambda=0.5,
        learning_rate=3e-3,
        entropy_weight=0.01,
    )
    return _player(_trained(folder, "ppo_columns", trainer, Shaped(COLUMNS, penalty=100.0)))


def study_searcher(folder, sizes):
    """Greedy, plus a little of a value that is learned from points and the bare table of fruits."""
    trainer = AfterstateTD(
        total_steps=sizes.value_moves,
        num_envs=sizes.lanes // 2,
        network=functools.partial(Transformer, width=32, layers=1),
        value_weight=STUDY_WEIGHT,
        discount=0.98,
        exploration=0.0,
        replays=8,
        samples=1,
    )
    return _trained(folder, "value", trainer, TABLE).agent


def climb(folder, sizes):
    """Every rung by name: the study's agents in its order, and then ours."""
    on_pixels = PPO(
        total_steps=sizes.pixel_steps, num_envs=sizes.lanes, epochs=2, discount=0.95, gae_lambda=0.7
    )
    scratch = _trained(folder, "ppo_pixels", on_pixels, PIXELS)

    greedy = Lookahead(samples=1)  # Luck pays nothing in Suika, so one draw of it is enough.
    moves = _recorded(folder, "greedy_moves", greedy, sizes.greedy_moves, sizes)
    clone = _trained(folder, "clone", Clone(moves, epochs=sizes.epochs), PIXELS)
    go_on = on_pixels.replace(start=clone.agent, learning_rate=2e-4, entropy_weight=0.0, warmup=0.3)
    shaped = Shaped(PIXELS, penalty=300.0, bonus=lower_pile)
    tuned = _trained(folder, "clone_ppo", go_on, shaped)

    searcher = study_searcher(folder, sizes)
    moves = _recorded(folder, "searched_moves", searcher, sizes.searched_moves, sizes)
    # The value breaks every tie, so without a temperature all near-best moves would count as wrong.
    cloning = Clone(moves, epochs=sizes.epochs, temperature=1.0)
    cnn = _trained(folder, "search_cnn", cloning, PIXELS)
    cloning = cloning.replace(network=functools.partial(Transformer, width=32, heads=2))
    transformer = _trained(folder, "search_transformer", cloning, TABLE)

    return {
        "random": Rung("Random", TABLE, Random(), 1463),
        "ppo_pixels": Rung("PPO on pixels", PIXELS, _player(scratch), 1648),
        "clone": _student("Clone of greedy", PIXELS, clone, 3390),
        "clone_ppo": Rung("That clone, then PPO", PIXELS, _player(tuned), 3913),
        "search_cnn": _student("Clone of search, CNN", PIXELS, cnn, 4050),
        "search_transformer": _student("Clone of search, Transformer", TABLE, transformer, 4050),
        "greedy": Rung("Greedy", TABLE, greedy, 4391),
        "search": Rung(f"Greedy + {STUDY_WEIGHT} x value", TABLE, searcher, 4953),
        "ppo_columns": Rung("Ours: PPO on columns", COLUMNS, ppo_on_columns(folder, sizes)),
        "best": Rung("Ours: best", TABLE, jaxsim.agents.make("best", TABLE)),
    }
