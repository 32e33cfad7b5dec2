import pickle
import signal
import socket
import subprocess
import sys

import chex
import jax
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.core import host

SECONDS = 240

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="CPU hosts need Gloo"),
    pytest.mark.skipif(jax.default_backend() != "cpu", reason="two hosts cannot share one card"),
]


def launch(folder, doomed):
    """Both processes' exit codes."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    commands = ([sys.executable, host.__file__, port, rank, folder, doomed] for rank in (0, 1))
    processes = [subprocess.Popen([*map(str, command)]) for command in commands]
    try:
        return [process.wait(SECONDS) for process in processes]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_two_hosts_match_one_device_and_resume_after_one_is_killed(tmp_path):
    first, second = launch(tmp_path, doomed=True)
    assert first != 0
    assert second == -signal.SIGKILL
    stored = len(pd.read_parquet(tmp_path / "host0/sweep"))
    assert stored in (10, 15)

    assert launch(tmp_path, doomed=False) == [0, 0]
    table, played, trained = (
        host.sweep(None, devices=1),
        host.play(devices=1),
        host.train(devices=1),
    )
    for rank in 0, 1:
        seen = pickle.loads((tmp_path / f"seen{rank}").read_bytes())
        assert_frame_equal(seen["table"], table, check_exact=True)
        assert seen["chunks"] == 5 - stored // 5
        chex.assert_trees_all_equal(seen["play"], played)
        chex.assert_trees_all_close(seen["train"], trained, atol=1e-4)
        chex.assert_trees_all_equal(seen["resumed"], seen["train"])
        assert "different sweep" in seen["other sweep"]
        assert "Hosts 0 and 1" in seen["other keys"]
    assert_frame_equal(pd.read_parquet(tmp_path / "host0/sweep"), table)
    assert not (tmp_path / "host1").exists()
