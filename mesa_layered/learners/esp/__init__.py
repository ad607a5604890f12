"""Neuroevolution by enforced subpopulations (ESP): `NetworkLearner`."""
