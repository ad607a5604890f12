"""How the runs of an experiment are planned, checked, carried out and stored."""
