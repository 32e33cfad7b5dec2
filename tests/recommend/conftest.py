import jax
import pytest

import jaxsim
from jaxsim import recommend


@pytest.fixture(scope="session")
def env():
    return jaxsim.make("recogym")


@pytest.fixture(scope="session")
def logs(env):
    return recommend.generate_logs(env, recommend.Random(), jax.random.key(0), users=5000)


@pytest.fixture(scope="session")
def few_logs(logs):
    return logs[logs.u < 40]
