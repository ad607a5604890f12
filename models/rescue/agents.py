"""A brigade that chooses its own fire, in plain Python."""

from mesa_layered.rescue import Building, Extinguish, FireBrigadeAgent, Move

AREA_PER_BRIGADE = 40.0  # square metres of a young fire that one brigade can put out at once


class Firebreaker(FireBrigadeAgent):
    """Fights the fire that threatens most for the least work, unless enough others already do."""

    fire: Building | None = None

    def decide(self) -> Move | Extinguish | None:
        """Keep to a fire until it is out. Choose anew after that, and after refilling."""
        if self.refilling:
            self.fire = None
        elif self.fire is None or not self.fire.burning:
            fires = [fire for fire in self.model.fires if fire.reachable]
            self.fire = max(fires, key=self.worth, default=None)
        return self.fight(self.fire)

    def worth(self, fire: Building) -> float:
        """Return how much good this brigade could do at a fire."""
        threatened = sum(
            neighbour.area / (1 + metres) ** 2
            for neighbour, metres in fire.neighbours.items()
            if neighbour.unburned
        )
        needed = fire.area / AREA_PER_BRIGADE * (1 + fire.burning_time / 20)
        helpers = sum(getattr(other, "fire", None) is fire for other in self.model.brigades)
        effort = needed + self.distance_to(fire) / 50
        return threatened / effort * (1 + helpers if helpers < needed else 0.1)
