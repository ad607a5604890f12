"""For a model's own Numba loop: the learners and stacks, at compiled speed."""

from mesa_layered._core.kernels import dispatched, kernel
from mesa_layered._core.streams import streams, uniform
from mesa_layered.layers._engine.evaluation import CompiledStack, compile_stack, run_stack
from mesa_layered.learners.pools import Pool, act, choose, pool, reward, steer

__all__ = [
    "CompiledStack",
    "Pool",
    "act",
    "choose",
    "compile_stack",
    "dispatched",
    "kernel",
    "pool",
    "reward",
    "run_stack",
    "steer",
    "streams",
    "uniform",
]
