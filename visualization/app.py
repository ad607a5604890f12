"""The app, with the example models. Start it with ``solara run visualization/app.py``."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))  # the examples are not part of the package

from mesa_layered.ui import app_routes
from models.keepaway.page import KEEPAWAY
from models.pole_balancing.page import DOUBLE_POLE, TEAM_POLE

routes = app_routes(KEEPAWAY, TEAM_POLE, DOUBLE_POLE)
