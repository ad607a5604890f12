"""The app, pages in it for your own models, and components for your own ``SolaraViz``."""

from mesa_layered.ui.app import app_routes
from mesa_layered.ui.components import LayerGraph, LearnerInspector, LearningCurve
from mesa_layered.ui.fields import Choice, Flag, Number
from mesa_layered.ui.marks import CIRCLE, DIAMOND, LINE, SQUARE, Style, labels
from mesa_layered.ui.model_page import ModelPage, Picture

__all__ = [
    "CIRCLE",
    "DIAMOND",
    "LINE",
    "SQUARE",
    "Choice",
    "Flag",
    "LayerGraph",
    "LearnerInspector",
    "LearningCurve",
    "ModelPage",
    "Number",
    "Picture",
    "Style",
    "app_routes",
    "labels",
]
