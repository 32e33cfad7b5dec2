import os
import subprocess
import sys

SCRIPT = """
import re, jax, jaxsim
cores = jaxsim.use_all_cores()
assert jaxsim.use_all_cores() == cores == len(jax.devices("cpu"))
program = jax.jit(jax.numpy.sin).lower(jax.numpy.zeros((512, 512))).compile().as_text()
assert not re.search(r'outer_dimension_partitions":\\["', program), "a kernel is split"
"""


def test_each_core_gets_a_device_and_whole_kernels_and_the_users_flags_are_kept(tmp_path):
    variables = {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": f"--xla_dump_to={tmp_path}"}
    subprocess.run([sys.executable, "-c", SCRIPT], env=os.environ | variables, check=True)
    assert any(tmp_path.iterdir())
