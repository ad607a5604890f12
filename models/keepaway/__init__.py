"""Keepaway: keepers pass a ball among themselves, and takers chase it."""
