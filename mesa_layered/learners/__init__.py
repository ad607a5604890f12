"""What one agent carries in order to learn."""

from mesa_layered.learners.case_learner import CaseLearner
from mesa_layered.learners.case_rules import act, reward
from mesa_layered.learners.cases import Case, Cases
from mesa_layered.learners.decision import Decision, Reason
from mesa_layered.learners.presets import AdaptivePreset, PaperPreset
from mesa_layered.learners.protocol import Learner, Tally

__all__ = [
    "AdaptivePreset",
    "Case",
    "CaseLearner",
    "Cases",
    "Decision",
    "Learner",
    "PaperPreset",
    "Reason",
    "Tally",
    "act",
    "reward",
]
