"""The keepers' stack. A row is a teammate that the ball could go to."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mesa_layered import Layer, LayerStack, Network, Weighted

from .play import HOLD

INPUTS = (
    "distance",
    "angle",
    "marker",
    "mate_to_centre",
    "chaser",
    "blocker",
    "to_centre",
    "widest",
)


def make_stack(examples: Callable[..., Any], *, together: bool) -> LayerStack:
    """Return the untrained stack. Unless ``together``, its lowest layer is trained only once."""

    def learned(name: str, *inputs: str, frozen: bool = False) -> Layer:
        network = Network(6, iterations=60)
        return Layer(name, network, inputs=inputs, examples=examples, frozen=frozen)

    layers = [
        learned("success", "distance", "angle", "marker", "chaser", frozen=not together),
        learned("passing", "success", "distance", "marker", "mate_to_centre", "chaser", "blocker"),
        learned("holding", "chaser", "blocker", "to_centre", "widest"),
        Layer("urge", Weighted([1, -1], bias=None), inputs=["passing", "holding"]),
    ]
    return LayerStack(layers, inputs=INPUTS)


def options(state: Mapping[str, float], mates: Sequence[str]) -> dict[str, Any]:
    """Return the stack's inputs for a pass to each of some teammates, such as ``"K2"``."""
    return {
        "distance": [state[f"K1_to_{mate}"] for mate in mates],
        "angle": (angles := [state[f"{mate}_angle"] for mate in mates]),
        "marker": [state[f"{mate}_to_taker"] for mate in mates],
        "mate_to_centre": [state[f"{mate}_to_centre"] for mate in mates],
        "chaser": state["K1_to_T1"],
        "blocker": state["K1_to_T2"],
        "to_centre": state["K1_to_centre"],
        "widest": max(angles),
    }


def best_choice(stack: LayerStack, seen: Mapping[str, Any]) -> int:
    """Pass to the teammate that the stack urges most, if it urges any."""
    urges = stack(seen, "urge")["urge"].tolist()
    return 1 + urges.index(max(urges)) if max(urges) > 0 else HOLD
