"""Q-learning with tile coding: `TableLearner`."""
