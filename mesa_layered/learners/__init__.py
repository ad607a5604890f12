"""What one agent carries in order to learn."""

from mesa_layered.learners.batches import act_all, reward_all
from mesa_layered.learners.case_learner import CaseLearner
from mesa_layered.learners.cases import Case, Cases
from mesa_layered.learners.choice import ValueDecision
from mesa_layered.learners.conformance import check_learner
from mesa_layered.learners.decision import CaseDecision, Reason
from mesa_layered.learners.network_learner import NetworkLearner, NetworkPreset
from mesa_layered.learners.presets import AdaptivePreset, FuzzyPreset, PaperPreset
from mesa_layered.learners.protocol import Learner, Tally
from mesa_layered.learners.table_learner import TableLearner, TablePreset

__all__ = [
    "AdaptivePreset",
    "Case",
    "CaseDecision",
    "CaseLearner",
    "Cases",
    "FuzzyPreset",
    "Learner",
    "NetworkLearner",
    "NetworkPreset",
    "PaperPreset",
    "Reason",
    "TableLearner",
    "TablePreset",
    "Tally",
    "ValueDecision",
    "act_all",
    "check_learner",
    "reward_all",
]
