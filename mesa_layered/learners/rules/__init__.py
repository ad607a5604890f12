"""`RuleLearner`: fuzzy rules that a GA breeds, weighted by regression on remembered cases."""
