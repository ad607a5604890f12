"""The physics of fire."""

from mesa_layered.rescue.fire.simulation import EPISODE, MAX_CYCLES, Fire, burn

__all__ = ["EPISODE", "MAX_CYCLES", "Fire", "burn"]
