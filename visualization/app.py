"""The app. Start it with ``solara run visualization/app.py``."""

from mesa_layered.ui.app import routes

__all__ = ["routes"]
