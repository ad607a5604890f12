"""The pursuit game of "Using Layered GA in Multi-agent Learning", by Nouri and Habibi."""

from mesa_layered.pursuit.agents import ObstacleAgent, PredatorAgent, PreyAgent
from mesa_layered.pursuit.model import PursuitModel
from mesa_layered.pursuit.paper import paper_figures, paper_settings, paper_tables
from mesa_layered.pursuit.policies import (
    DEFAULT_OUTER_GA,
    PAPER_INNER_GA,
    PAPER_OUTER_GA,
    PAPER_POLICIES,
    POLICIES,
)
from mesa_layered.pursuit.results import METRICS
from mesa_layered.pursuit.world import CYCLES_PER_GENERATION, Move

__all__ = [
    "CYCLES_PER_GENERATION",
    "DEFAULT_OUTER_GA",
    "METRICS",
    "PAPER_INNER_GA",
    "PAPER_OUTER_GA",
    "PAPER_POLICIES",
    "POLICIES",
    "Move",
    "ObstacleAgent",
    "PredatorAgent",
    "PreyAgent",
    "PursuitModel",
    "paper_figures",
    "paper_settings",
    "paper_tables",
]
