"""Both worlds as PettingZoo parallel environments. They need the ``rl`` extra."""

try:
    from mesa_layered.rl.pursuit import PursuitEnv
    from mesa_layered.rl.rescue import RescueEnv
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}. Install mesa-layered[rl].", name=error.name) from None

__all__ = ["PursuitEnv", "RescueEnv"]
