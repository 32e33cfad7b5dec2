"""Ten times the usual sizes, each in a process that may hold no more than 4 GB."""

import subprocess
import sys

import pytest

pytestmark = [pytest.mark.stress, pytest.mark.skipif(sys.platform != "linux", reason="ulimit")]

PREAMBLE = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (4 * 10**9,) * 2)
import jax, jaxsim, numpy as np, pyarrow.parquet as pq
from jaxsim import make
key = jax.random.key(0)

def play(env, episodes, agent="random", **options):
    result = jaxsim.evaluate(env, jaxsim.agents.make(agent, env), key, episodes, **options)
    assert result.returns.shape == (episodes,) and np.isfinite(result.returns).all()
    assert result.lengths.max() > 0
"""

JOBS = {
    "suika": 'play(make("suika"), 40_960, max_steps=3)',
    "suika search": 'play(make("suika"), 640, "greedy", max_steps=3)',
    "connect_four": 'play(make("connect_four"), 10_000_000)',
    "four_rooms": 'play(make("four_rooms"), 655_360)',
    "maze": 'play(make("maze", height=91, width=91), 4096, max_steps=100)',
    "many fires": 'play(make("forest_fire"), 655_360, max_steps=8)',
    "a wide fire": 'play(make("forest_fire", height=10_240, width=10_240), 1, max_steps=8)',
    "helicopter": 'play(make("helicopter", height=160, width=160), 4096, "greedy", max_steps=8)',
    "products": 'play(make("recogym", num_products=100_000), 1000, max_steps=10)',
    "society": 'play(make("society", num_users=200_000), 1, max_steps=2)',
    "mcts": 'play(make("connect_four"), 2560, "mcts:640", max_steps=1)',
    "a vector": """
vector = jaxsim.VectorEnv(make("connect_four"), 655_360)
_, step = vector.step(vector.reset(key)[0], np.zeros(655_360, int))
assert step.observation.sum() == 655_360""",
    "logs": """
agent = jaxsim.recommend.Random()
jaxsim.recommend.generate_logs(make("recogym"), agent, key, 655_360, out="logs.parquet")
assert pq.read_metadata("logs.parquet").num_rows > 50 * 655_360""",
    "ppo": """
run = jaxsim.learn.PPO(total_steps=2**21, num_envs=40_960).train(make("four_rooms"), key)
assert not run.diverged""",
    "a sweep": """
trial = lambda key, x: {"y": x + jax.random.normal(key)}
assert len(jaxsim.sweep(trial, {"x": np.arange(1e3)}, key, seeds=10_000, out="runs")) == 10**7""",
    "too much is refused": """
import pytest
with pytest.raises(jaxsim.InputError, match="there is 4.0 GB"):
    jaxsim.rollout(make("connect_four"), jaxsim.agents.Random(), key, 65_536, 512)""",
}


@pytest.mark.parametrize("job", JOBS)
def test_fits_under_the_cap(job, tmp_path):
    command = [sys.executable, "-c", PREAMBLE + JOBS[job]]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
