"""Poles on a cart, balanced by a team or by one controller."""
