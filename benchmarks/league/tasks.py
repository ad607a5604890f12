"""The sixteen contextual bandits of the league: ten synthetic, and six made of public data."""

from functools import partial

import numpy as np
from scipy.special import expit

from benchmarks.league import datasets
from benchmarks.league.lives import DECISIONS, Life, Task


def linear(rng: np.random.Generator) -> Life:
    """Four actions pay linearly in six features, which are shown off centre and in mixed units."""
    causes = rng.normal(size=(DECISIONS, 6))
    weights = rng.normal(size=(6, 4)) / 2.5
    units = np.array([1, 10, 100, 1, 0.1, 1])
    return Life.noisy(5 + units * causes, causes @ weights, 0.5, rng)


def xor(rng: np.random.Generator) -> Life:
    """The right action is the exclusive or of two thresholds. Eight features are irrelevant."""
    features = rng.random((DECISIONS, 10))
    right = (features[:, 2] > 0.5) != (features[:, 7] > 0.4)
    return Life.noisy(features, _pay_for(right, 2), 0.2, rng)


def multiplexer(address_bits: int, rng: np.random.Generator) -> Life:
    """The first bits are the address of another bit, which is the right action."""
    bits = rng.integers(2, size=(DECISIONS, address_bits + 2**address_bits))
    addresses = bits[:, :address_bits] @ (1 << np.arange(address_bits))
    rewards = _pay_for(bits[np.arange(DECISIONS), address_bits + addresses], 2)
    return Life(bits.astype(float), rewards, rewards)


def price(rng: np.random.Generator) -> Life:
    """A seller sets one of 20 prices. It sees demand, its cost and two irrelevant features."""
    choke_price = rng.uniform(4, 10, (DECISIONS, 1))
    cost = rng.uniform(0, 3, (DECISIONS, 1))
    features = np.hstack([choke_price, cost, rng.random((DECISIONS, 2))])
    prices = np.linspace(0.5, 10, 20)
    sales = (choke_price - prices).clip(min=0)
    return Life.noisy(features, sales * (prices - cost), 1, rng)


def bumps(rng: np.random.Generator) -> Life:
    """Each of five actions pays near three spots of a plane. Two more features are irrelevant."""
    features = rng.random((DECISIONS, 4))
    spots = rng.random((5, 3, 2))
    distances = np.linalg.norm(features[:, None, None, :2] - spots, axis=-1).min(axis=-1)
    return Life.noisy(features, np.exp(-((distances / 0.2) ** 2)), 0.1, rng)


def flip(rng: np.random.Generator) -> Life:
    """Each of three actions pays one feature, and from the middle of the life another."""
    features = rng.random((DECISIONS, 3))
    before, after = np.split(features, 2)
    return Life.noisy(features, np.vstack([before, np.roll(after, -1, axis=1)]), 0.1, rng)


def arms(rng: np.random.Generator) -> Life:
    """A noisy bandit has ten arms, and all three features are irrelevant."""
    features = rng.random((DECISIONS, 3))
    means = rng.normal(size=10)
    return Life.noisy(features, np.broadcast_to(means, (DECISIONS, 10)), 1, rng)


def forage(rng: np.random.Generator) -> Life:
    """A grazer sees the grass and the wolves of five cells, and its energy, which is irrelevant."""
    grass = rng.random((DECISIONS, 5))
    wolves = rng.random((DECISIONS, 5)) < 0.2
    energy = rng.uniform(0, 50, (DECISIONS, 1))
    return Life.noisy(np.hstack([grass, wolves, energy]), grass - 2 * wolves, 0.1, rng)


def clicks(rng: np.random.Generator) -> Life:
    """Each of four adverts has a chance of 5 to 45% of a click, logistic in four features."""
    features = rng.random((DECISIONS, 4))
    appeal = (features - 0.5) @ rng.normal(0, 4, (4, 4))
    return Life.bernoulli(features, 0.05 + 0.4 * expit(appeal), rng)


def classification(name: str, rng: np.random.Generator) -> Life:
    """An action guesses the class of an example, and pays 1 if right. Small data sets repeat."""
    features, classes = datasets.load(name)
    rows = datasets.shuffled_rows(len(classes), DECISIONS, rng)
    rewards = _pay_for(classes[rows], classes.max() + 1)
    return Life(features[rows], rewards, rewards)


def _pay_for(right: np.ndarray, n_actions: int) -> np.ndarray:
    """Return rewards of 1 for the right action of each decision, and 0 for the others."""
    return (right[:, None] == np.arange(n_actions)).astype(float)


TASKS: dict[str, Task] = {
    "linear": linear,
    "xor": xor,
    "mux6": partial(multiplexer, 2),
    "mux11": partial(multiplexer, 3),
    "price": price,
    "bumps": bumps,
    "flip": flip,
    "arms": arms,
    "forage": forage,
    "clicks": clicks,
    **{name: partial(classification, name) for name in (*datasets.IN_SKLEARN, *datasets.IN_RIVER)},
}
