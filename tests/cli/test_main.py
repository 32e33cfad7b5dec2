"""What all commands share. Signals and pipes need a real process."""

import importlib.metadata
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import typer

from jaxsim.cli import app

JAXSIM = [sys.executable, "-m", "jaxsim"]
# A test run in a shell's background would pass on its indifference to Ctrl-C.
IN_THE_FOREGROUND = (
    "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    "import jaxsim.__main__"
)
COMMANDS = typer.main.get_command(app).commands

# Each announces itself just before work that would outlast the test many times over.
STUCK = {
    "running": """
        spin = jax.jit(lambda x: jax.lax.while_loop(lambda x: x >= 0, lambda x: x * x, x))
        spin(-1.0)
        print("stuck", flush=True)
        spin(1.0).block_until_ready()
    """,
    "compiling": """
        def long(x):
            for step in range(1500):
                x = jax.lax.sort(x + step)
            return x
        lowered = jax.jit(long).lower(jax.numpy.zeros(8))
        print("stuck", flush=True)
        while True:
            lowered.compile({"xla_backend_optimization_level": 3})
    """,
    "deaf to Python": """
        print("stuck", flush=True)
        hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)
    """,
}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_examples_and_the_shared_options(cli, name):
    status, out, _ = cli(name, "--help")
    assert status == 0
    assert all(
        word in out for word in ("Examples:", f"    jaxsim {name}", "--set", "--seed", "--json")
    )


def test_help_and_version_load_nothing_heavy():
    script = (
        "import sys; from jaxsim.cli import app\n"
        f"for words in {[['--version'], ['-h'], *([name, '-h'] for name in COMMANDS)]}:\n"
        "    app(words, standalone_mode=False)\n"
        "print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.startswith("jaxsim 0.") and "130  stopped by Ctrl-C" in done.stdout
    assert not {"jax", "numpy", "pandas", "rich", "PIL"} & set(done.stderr.split())


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize("work", STUCK)
def test_ctrl_c_ends_the_process_cleanly(work, tmp_path):
    (tmp_path / "stuck.py").write_text(f"import hashlib, jax\nif True:{STUCK[work]}")
    with subprocess.Popen(
        [sys.executable, "-c", IN_THE_FOREGROUND, "evaluate", f"{tmp_path}/stuck.py:Env"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "0", "JAX_PLATFORMS": "cpu"},
    ) as process:
        try:
            assert process.stdout.readline() == "stuck\n"
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            _, err = process.communicate(timeout=30)
        finally:
            process.kill()
    assert (process.returncode, err) == (130, "Interrupted.\n")


@pytest.mark.parametrize("arguments", ["--version", "list go_right --json"])
def test_a_closed_pipe_is_quiet(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed:
        done = subprocess.run(
            [*JAXSIM, *arguments.split()],
            stdout=closed,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": "", "JAX_PLATFORMS": "cpu"},
        )
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_a_failure_and_not_bad_input():
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [*JAXSIM, "--version"], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (done.returncode, done.stderr) == (1, "Error: [Errno 28] No space left on device\n")


@pytest.mark.skipif(sys.platform != "linux", reason="JAX looks for cards only on Linux")
def test_an_unused_nvidia_card_is_reported_once_with_the_fix():
    """By `bench`, which has the hardest job: it starts JAX in other processes."""
    if any(importlib.metadata.entry_points(group="jax_plugins")):
        pytest.skip("this JAX has an accelerator's plugin")
    script = (
        "from jax._src import hardware_utils\n"
        "hardware_utils.has_visible_nvidia_gpu = lambda: True\n"
        "import sys, types, jaxsim\n"
        "jaxsim.bench = sys.modules['jaxsim.bench'] = types.SimpleNamespace(\n"
        "    tables=None, machine=lambda cores: {'platform': 'cpu'}, subjects=list,\n"
        "    run=lambda cases, **options: [])\n"
        "from jaxsim.cli import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "bench", "--json"],
        capture_output=True,
        text=True,
        env=os.environ | {"JAX_PLATFORMS": "", "JAX_ENABLE_COMPILATION_CACHE": "0"},
        check=True,
    )
    assert (done.stderr.count("NVIDIA"), done.stderr.count('pip install "jax[cuda13]"')) == (1, 1)
    assert json.loads(done.stdout) == {"machine": {"platform": "cpu"}}
