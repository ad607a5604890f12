"""The rescue page."""

from mesa_layered.ui.rescue.page import RescuePage

__all__ = ["RescuePage"]
