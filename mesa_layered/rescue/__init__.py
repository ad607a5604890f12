"""The fire brigades of "A Hybrid Neuro-Fuzzy Approach to Intelligent Behavior Acquisition in
Complex Multi-Agent Systems", by Akhavan Bitaghsir, Taghiyareh, Simjour and Khajenejad.
"""  # noqa: D205

from mesa_layered.rescue.agents import Building, Extinguish, FireBrigadeAgent, Move
from mesa_layered.rescue.city import City
from mesa_layered.rescue.fire import Fire, burn
from mesa_layered.rescue.generation import generate_city
from mesa_layered.rescue.maps import load_map
from mesa_layered.rescue.model import METRICS, PAPER_POLICIES, POLICIES, RescueModel
from mesa_layered.rescue.observation import INPUTS, LINKS
from mesa_layered.rescue.paper import paper_figures, paper_settings, paper_tables
from mesa_layered.rescue.policies.evolved import evolved
from mesa_layered.rescue.policies.examples import ExtinguishingExamples, IgnitionExamples
from mesa_layered.rescue.policies.neuro_fuzzy import neuro_fuzzy

__all__ = [
    "INPUTS",
    "LINKS",
    "METRICS",
    "PAPER_POLICIES",
    "POLICIES",
    "Building",
    "City",
    "Extinguish",
    "ExtinguishingExamples",
    "Fire",
    "FireBrigadeAgent",
    "IgnitionExamples",
    "Move",
    "RescueModel",
    "burn",
    "evolved",
    "generate_city",
    "load_map",
    "neuro_fuzzy",
    "paper_figures",
    "paper_settings",
    "paper_tables",
]
