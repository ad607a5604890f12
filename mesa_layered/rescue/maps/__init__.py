"""Reading the maps of RoboCup Rescue."""

from mesa_layered.rescue.maps.loading import load_map

__all__ = ["load_map"]
