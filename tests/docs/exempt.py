"""The only code in the manual that no test runs: by page, a phrase in the block, and why."""

EXEMPT = {
    "scale.md": {
        "$SLURM_ARRAY_TASK_ID": "needs a cluster",
        "jax.distributed.initialize()": "needs a cluster",
    },
    "society.md": {'"ml-100k"': "needs a download"},
}
