"""Time the original RecoGym, which needs old libraries and so an environment of its own.

`time_original` has uv build that environment in the user's cache folder, then runs this file in it.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

LIBRARIES = ["gym==0.23.1", "numpy<2", "scipy<1.12", "pandas<2.2", "numba", "scikit-learn"]
LIBRARIES += ["matplotlib", "tqdm"]


def _uv(*arguments: str | Path) -> None:
    subprocess.run(["uv", "--quiet", "--no-config", *arguments], check=True)


def time_original(work: str, products: int, users: int, _timer: object) -> object:
    """The `Rate` of events for "logs", or of users for "test_agent"."""
    # The original's environment, which also runs this file, lacks these.
    import platformdirs

    from jaxsim.bench.timing import Rate

    home = platformdirs.user_cache_path("jaxsim-peers") / "recogym-0.1.3.0"
    ready = home / "ready"
    if not ready.exists():
        _uv("venv", "--no-project", "--allow-existing", "--python", "3.11", home)
        _uv("pip", "install", "--python", home, "--no-deps", "recogym==0.1.3.0")
        _uv("pip", "install", "--python", home, *LIBRARIES)
        ready.touch()
    python = home / ("Scripts" if os.name == "nt" else "bin") / "python"
    command = [python, "-I", __file__, work, str(products), str(users)]
    variables = os.environ | {"MPLBACKEND": "agg", "OMP_NUM_THREADS": "1", "TQDM_DISABLE": "1"}
    child = subprocess.run(command, env=variables, capture_output=True, text=True)
    if child.returncode:
        raise RuntimeError(f"The original RecoGym failed:\n{child.stderr}")
    return Rate(*json.loads(child.stdout.splitlines()[-1]))


def last_view_agent(base: type, config: object) -> object:
    """One agent in plain Python, for both sides."""

    class ShowsLastView(base):
        def act(self, observation, reward, done):
            for view in observation.sessions():
                self.last = view["v"]
            return {**super().act(observation, reward, done), "a": self.last, "ps": 1, "ps-a": ()}

    return ShowsLastView(config)


def _measure(work: str, products: int, users: int) -> None:
    torch = mock.MagicMock()  # Only its neural agents use torch, but it imports them all.
    torch.nn.Module = torch.Tensor = type("Absent", (), {})
    sys.modules |= dict.fromkeys(["torch", "torch.nn", "torch.optim", "torch.sparse"], torch)
    import recogym
    from recogym.agents import Agent
    from recogym.envs import RecoEnv1

    env = RecoEnv1()
    env.init_gym({**recogym.env_1_args, "random_seed": 42, "num_products": products})
    env.generate_logs(2)  # Numba compiles here.
    wall, cpu = time.perf_counter(), time.process_time()
    if work == "logs":
        units = len(env.generate_logs(users))
    else:
        recogym.test_agent(env, last_view_agent(Agent, env.config), users, users, 0)
        units = 2 * users
    print(json.dumps([units / (time.perf_counter() - wall), units / (time.process_time() - cpu)]))


if __name__ == "__main__":
    _measure(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
