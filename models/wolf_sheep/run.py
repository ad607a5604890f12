"""Compare learning sheep with random ones: ``python -m models.wolf_sheep.run``."""

from mesa_layered import compare

from .agents import LearningSheep, Sheep
from .model import WolfSheep

POLICIES = {"random": {"sheep_class": Sheep}, "learning": {"sheep_class": LearningSheep}}

if __name__ == "__main__":
    comparison = compare(WolfSheep, POLICIES, seeds=20)
    print(comparison.summary().round(1).to_string(index=False))
    print("\nLearning less random, paired by seed:")
    print(comparison.differences("random").round(1).to_string(index=False))
