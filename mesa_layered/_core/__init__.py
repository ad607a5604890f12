"""What every other part builds on: Numba and its internals, random streams, checks and files."""
