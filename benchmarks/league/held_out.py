"""Ten held-out tasks, to see whether the ranking holds on tasks that shaped no learner.

A learner or a setting that is chosen by its score here makes them ordinary tasks.
"""

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.datasets import load_diabetes

from benchmarks.league.datasets import shuffled_rows
from benchmarks.league.lives import DECISIONS, Life, Task


def wages(rng: np.random.Generator) -> Life:
    """Four jobs differ by a few units. All pay about 1,000, and rise and fall with the economy."""
    economy = _persistent(0.9, 1, rng)
    skills = rng.random((DECISIONS, 4))
    common = 1000 + 15 * economy
    premiums = 10 * (skills - 0.5) @ rng.normal(size=(4, 4))
    return Life.noisy(np.hstack([economy, skills]), common + premiums, 2, rng)


def credit(rng: np.random.Generator) -> Life:
    """A bank refuses, or lends a little or a lot. Risk turns on ratios of log-normal amounts."""
    income = rng.lognormal(10, 0.8, (DECISIONS, 1))
    debt = income * rng.lognormal(-0.5, 1, (DECISIONS, 1))
    savings = rng.lognormal(9, 1.5, (DECISIONS, 1)) * (rng.random((DECISIONS, 1)) < 0.7)
    age = rng.integers(18, 80, (DECISIONS, 1))
    loans = np.array([0, 1, 3])
    risk = expit(2 * np.log(debt / (income + savings)) - 1.5 + 0.3 * loans)
    defaults = rng.random((DECISIONS, 1)) < risk
    features = np.hstack([income, debt, savings, age])
    return Life(features, loans * (0.4 - 1.4 * risk), loans * (0.4 - 1.4 * defaults))


def land_use(rng: np.random.Generator) -> Life:
    """Five uses suit soils and zones, which come as unordered codes. Two features are noise."""
    soil, zone, owner = (rng.integers(kinds, size=DECISIONS) for kinds in (8, 4, 12))
    profits = (
        rng.normal(0, 1, (8, 5))[soil]
        + rng.normal(0, 0.6, (4, 5))[zone]
        + rng.normal(0, 0.4, (8, 4, 5))[soil, zone]
    )
    features = np.column_stack([soil, zone, owner, rng.random(DECISIONS)])
    return Life.noisy(features, profits, 0.7, rng)


def pastures(rng: np.random.Generator) -> Life:
    """Each of four pastures peaks in its own season, and likes wet or dry spells. Days pass."""
    day = (rng.integers(365) + np.arange(DECISIONS)[:, None]) % 365
    rain, wind = np.hsplit(_persistent(0.8, 2, rng), 2)
    peaks = (np.arange(4) + rng.random(4)) / 4
    growth = np.exp(np.cos(2 * np.pi * (day / 365 - peaks)))
    forage = growth * (1 + 0.5 * np.tanh(rain * rng.normal(size=4)))
    return Life.noisy(np.hstack([day, rain, wind]), forage, 0.4, rng)


def tastes(rng: np.random.Generator) -> Life:
    """What customers like in four products drifts, until none of the first tastes is left."""
    customers = rng.normal(size=(DECISIONS, 5))
    with_constant = np.column_stack([customers, np.ones(DECISIONS)])
    first, last = with_constant @ rng.normal(0, 0.4, (2, 6, 4))
    angle = np.linspace(0, np.pi / 2, DECISIONS)[:, None]
    return Life.noisy(customers, np.cos(angle) * first + np.sin(angle) * last, 0.5, rng)


def prospecting(rng: np.random.Generator) -> Life:
    """A search succeeds once in 100, or 15 times if one of three methods has its sign to go by."""
    signs = rng.random((DECISIONS, 5))
    telling = signs[:, rng.permutation(5)[:3]]
    return Life.bernoulli(signs, 0.01 + 0.14 * expit(20 * (telling - 0.65)), rng)


def fishing(rng: np.random.Generator) -> Life:
    """A boat stays in, or sails to one of three grounds. Far ones pay more, but storms ruin."""
    wind = 8 * rng.weibull(2, (DECISIONS, 1))
    stock = rng.uniform(0.5, 1.5, (DECISIONS, 1))
    distance = np.arange(4)
    catch = stock * distance - 0.3 * distance
    risk = 0.1 * distance * expit(0.6 * (wind - 14 + 1.5 * distance))
    is_wrecked = rng.random((DECISIONS, 1)) < risk
    luck = rng.gamma(10, 0.1, (DECISIONS, 1))
    features = np.hstack([wind, stock, rng.random((DECISIONS, 2))])
    return Life(features, catch - 20 * risk, luck * catch - 20 * is_wrecked)


def stalls(rng: np.random.Generator) -> Life:
    """A trader picks one of 36 stalls on a grid, near the crowd and cheap. Rents are hidden."""
    crowd = 5 * rng.beta(2, 2, (DECISIONS, 2))
    size = rng.uniform(5, 15, (DECISIONS, 1))
    places = np.indices((6, 6)).reshape(2, -1).T
    distances = np.linalg.norm(crowd[:, None] - places, axis=-1)
    profits = size * np.exp(-distances / 2) - rng.uniform(0, 2, 36)
    return Life.noisy(np.hstack([crowd, size]), profits, 1, rng)


def protest(rng: np.random.Generator) -> Life:
    """A citizen stays home, signs or marches. Thresholds interact, among 16 correlated features."""
    mood = rng.normal(size=(DECISIONS, 1))
    opinions = expit(0.7 * mood + rng.normal(size=(DECISIONS, 14)))
    friends = rng.binomial(8, expit(mood[:, 0]))
    police = rng.poisson(1.5, DECISIONS)
    grievance, trust = opinions[:, rng.permutation(14)[:2]].T
    is_safe = friends >= 2 * police + 1
    signing = 0.8 * ((grievance > 0.4) & (trust > 0.5)) - 0.2
    marching = np.where(is_safe, 3 * (grievance - 0.4), -1)
    payoffs = np.column_stack([np.zeros(DECISIONS), signing, marching])
    return Life.noisy(np.column_stack([opinions, friends, police]), payoffs, 0.3, rng)


def care(rng: np.random.Generator) -> Life:
    """A clinic plans one of five levels of care. Too little costs twice as much as too much.

    The patients and the progress of their disease are the diabetes data of B. Efron, T. Hastie,
    I. Johnstone and R. Tibshirani ("Least Angle Regression"), which scikit-learn bundles.
    """
    patients, progress = load_diabetes(return_X_y=True, scaled=False)
    rows = shuffled_rows(len(patients), DECISIONS, rng)
    excess = np.quantile(progress, [0.1, 0.3, 0.5, 0.7, 0.9]) - progress[rows, None]
    rewards = -np.maximum(excess, -2 * excess)
    return Life(patients[rows], rewards, rewards)


def _persistent(correlation: float, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return ``count`` columns of autoregressive series with a variance of 1."""
    shocks = rng.normal(0, np.sqrt(1 - correlation**2), (DECISIONS, count))
    return lfilter([1.0], [1.0, -correlation], shocks, axis=0)


HELD_OUT: dict[str, Task] = {
    task.__name__: task
    for task in (
        wages,
        credit,
        land_use,
        pastures,
        tastes,
        prospecting,
        fishing,
        stalls,
        protest,
        care,
    )
}
