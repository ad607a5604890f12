"""The outside learners.

Each takes a frozen dataclass of settings, whose defaults won the search of ``tuning.py``. Each
imports its package only when it is made, so the league runs with any subset installed.
"""
