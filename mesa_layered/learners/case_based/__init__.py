"""Case-based reinforcement learning: `CaseLearner`."""
