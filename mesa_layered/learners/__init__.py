"""What one agent carries in order to learn."""

from mesa_layered.learners._action_values import ValueDecision
from mesa_layered.learners.base import Learner, Tally
from mesa_layered.learners.batches import act_all, reward_all
from mesa_layered.learners.case_based.cases import Case, CaseDecision, Cases, Reason
from mesa_layered.learners.case_based.learner import CaseLearner
from mesa_layered.learners.case_based.presets import AdaptivePreset, FuzzyPreset, PaperPreset
from mesa_layered.learners.conformance import check_learner
from mesa_layered.learners.custom import BaseLearner
from mesa_layered.learners.esp.learner import NetworkLearner, NetworkPreset
from mesa_layered.learners.rules.learner import RuleLearner, RulePreset
from mesa_layered.learners.rules.report import RuleDecision
from mesa_layered.learners.rules.text import Condition, Rule
from mesa_layered.learners.tile_coding.learner import TableLearner, TablePreset

__all__ = [
    "AdaptivePreset",
    "BaseLearner",
    "Case",
    "CaseDecision",
    "CaseLearner",
    "Cases",
    "Condition",
    "FuzzyPreset",
    "Learner",
    "NetworkLearner",
    "NetworkPreset",
    "PaperPreset",
    "Reason",
    "Rule",
    "RuleDecision",
    "RuleLearner",
    "RulePreset",
    "TableLearner",
    "TablePreset",
    "Tally",
    "ValueDecision",
    "act_all",
    "check_learner",
    "reward_all",
]
