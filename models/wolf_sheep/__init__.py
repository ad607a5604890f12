"""Wolves, sheep and grass in plain Mesa, and sheep that learn."""
