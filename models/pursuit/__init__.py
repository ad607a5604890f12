"""Predators of your own, compared with the built-in ones."""
