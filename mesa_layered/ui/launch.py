"""The routes that ``mesa-layered app`` serves."""

from mesa_layered.ui.app import app_routes

routes = app_routes()
