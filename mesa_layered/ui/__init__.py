"""The app, and components for your own ``SolaraViz`` page."""

from mesa_layered.ui.components import LayerGraph, LearnerInspector, LearningCurve

__all__ = ["LayerGraph", "LearnerInspector", "LearningCurve"]
