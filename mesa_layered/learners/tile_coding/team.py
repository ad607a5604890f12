"""Where the tables of one table learner are, or of several that are teammates."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from mesa_layered._core.kernels import Records


@dataclasses.dataclass(eq=False, slots=True)
class Team:
    """An array of tables and a place in it. A slice would come apart from its pool when pickled."""

    tables: Records
    place: int = 0
    has_mates: bool = False
    pooled: bool = False

    @property
    def own(self) -> Records:
        """Its one record."""
        return self.tables[self.place : self.place + 1]


def require_unpooled(teams: Sequence[Team]) -> None:
    """Refuse to move tables from under the loop that has them."""
    if len(set(teams)) > 1 and any(team.pooled for team in teams):
        raise ValueError("These tables are in one pool already. Pool a copy() of the learner.")


def merge(teams: Sequence[Team]) -> tuple[Records, Records]:
    """Move the tables of some teams into one array. Return it, and the place of each as listed."""
    distinct = list(dict.fromkeys(teams))
    if len(distinct) > 1:
        tables = np.zeros(len(distinct), teams[0].tables.dtype)
        for place, team in enumerate(distinct):
            tables[place], team.tables, team.place = team.own[0], tables, place
    for team in distinct:
        team.pooled = True
    return teams[0].tables, np.array([team.place for team in teams])
