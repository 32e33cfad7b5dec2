"""One module a subject. Each has `run()`, which yields `Comparison`s."""
