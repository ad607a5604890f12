"""A league of our learners and outside ones. Run it as ``python -m benchmarks.league``."""
