"""Compare learning sheep with random ones: ``python -m models.wolf_sheep.run``."""

from mesa_layered import compare

from .model import WolfSheep

if __name__ == "__main__":
    print(compare(WolfSheep, seeds=20))
