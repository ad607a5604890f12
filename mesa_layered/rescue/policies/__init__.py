"""The built-in ways to choose which fire to fight."""
