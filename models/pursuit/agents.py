"""Two ways to change a predator: give it a rule, or give its learner other senses."""

from collections.abc import Sequence

from mesa_layered.pursuit import Move, PredatorAgent

POSTS = ((0, 1), (-1, 0), (0, -1), (1, 0))


class Flanker(PredatorAgent):
    """Heads for its own side of the prey, and dodges at random after being blocked."""

    def decide(self) -> int:
        (prey_dx, prey_dy), (post_dx, post_dy) = self.prey_offset, POSTS[self.index % 4]
        dx, dy = prey_dx + post_dx, prey_dy + post_dy
        if (self.blocked and self.rng.random() < 0.5) or dx == dy == 0:
            return int(self.rng.integers(4))
        if abs(dx) + self.rng.uniform(-0.5, 0.5) > abs(dy):
            return Move.EAST if dx > 0 else Move.WEST
        return Move.NORTH if dy > 0 else Move.SOUTH


class Loner(PredatorAgent):
    """Learns like the built-in predator, but is blind to its teammates."""

    def sense(self) -> Sequence[float]:
        return super().sense()[:2]
