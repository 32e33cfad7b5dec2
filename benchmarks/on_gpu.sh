#!/usr/bin/env bash
# On a machine with an NVIDIA GPU: the tests, then every benchmark beside the JAX peers on that card.
# Arguments go to `python -m benchmarks`, so `benchmarks/on_gpu.sh suika` times Suika alone.
set -euo pipefail
cd "$(dirname "$0")/.."

uv sync --locked --extra cuda --group peers
. .venv/bin/activate
python -c 'import jax, sys; sys.exit(jax.default_backend() != "gpu" and "JAX finds no GPU.")'

# The tests' processes share the card, so none may take most of its memory at the start.
status=0
XLA_PYTHON_CLIENT_PREALLOCATE=false pytest -n 4 --optimised || status=$?
python -m benchmarks --out gpu.jsonl "$@"
python -m benchmarks.report gpu.jsonl
exit "$status"
