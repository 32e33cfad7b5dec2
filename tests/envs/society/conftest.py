"""One small society for all tests, as each other shape costs a compile."""

import jax
import pytest

from jaxsim.envs import society


@pytest.fixture(scope="session")
def env():
    return society.Society(num_users=101, num_items=300)


@pytest.fixture(scope="session")
def young(env):
    return society.start(env, society.recommenders.Factorisation(), jax.random.key(0))


@pytest.fixture(scope="session")
def advance():
    """Plays a round at a time, so that any number of rounds share a program."""

    def advance(run, rounds=1):
        curves = []
        for _ in range(rounds):
            run, figures = run.advance(1)
            curves.append(figures)
        return run, jax.device_get(curves)

    return advance


@pytest.fixture(scope="session")
def grown(young, advance):
    return advance(young, 30)[0]
