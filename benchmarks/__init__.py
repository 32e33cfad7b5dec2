"""Ours beside the fastest peer, in one run: `python -m benchmarks --help`."""
