"""The pursuit page."""

from mesa_layered.ui.pursuit.page import PursuitPage

__all__ = ["PursuitPage"]
