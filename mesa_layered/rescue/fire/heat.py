"""The rules of fire: a heat balance between buildings, water and air.

They are those of the ResQ Freiburg fire simulator of 2005, with all buildings radiating at once.
Single precision hardly changes ignition times, and lets one SIMD instruction serve eight buildings.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_layered._core.kernels import Singles, kernel
from mesa_layered.rescue.fire import physics as constants
from mesa_layered.rescue.fire.physics import Physics
from mesa_layered.rescue.fire.products import add_upright, aligned, multiply_flat, padded

STARTING_TEMPERATURE = 70.5
WATER_DAMAGED, BURNT_OUT = 4, 8

_AMBIENT = np.float32(constants.AMBIENT)
_IGNITION = np.float32(47)
_KELVIN = np.float32(273)
_BURN_RATE = np.float32(0.2 / 1000)  # per degree
_SLOWEST_BURN = np.float32(0.005)
_WATER_ON_FLAMES, _WATER_ON_WALLS = np.float32(135), np.float32(27)  # energy for each unit
_MIDDLE, _LATE = np.float32(0.66), np.float32(0.33)  # shares of fuel left
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)


class Heat(NamedTuple):
    """The state of a fire that is hidden from the brigades.

    Fuel is the fraction that remains. The air is in degrees above the ambient temperature.
    """

    temperature: Singles
    fuel: Singles
    water: Singles
    watered: NDArray[np.bool_]
    air: Singles
    # Scratch space
    air_columns: Singles
    air_around: Singles
    sent: Singles
    received: Singles


class Flames(NamedTuple):
    """The visible state of each building.

    This is its fieryness, the cycles that it has burnt in total, and the cycles since it last
    ignited.
    """

    fieryness: NDArray[np.int8]
    burning_time: NDArray[np.int32]
    flare_time: NDArray[np.int32]


def initial_state(physics: Physics) -> tuple[Heat, Flames]:
    """Return the state of a city in which nothing has burnt."""
    count, cells = len(physics.flammable), padded(len(physics.air_mixing))
    heat = Heat(
        np.full(count, _AMBIENT),
        np.full(count, _ONE),
        np.full(count, _ZERO),
        np.zeros(count, bool),
        *(aligned(np.zeros(length)) for length in (cells, cells, count, count, padded(count))),
    )
    return heat, Flames(np.zeros(count, np.int8), *np.zeros((2, count), np.int32))


@kernel
def is_burning(fieryness: Any) -> Any:
    """Return True if a fieryness is 1, 2 or 3. Through `interpreted`, it also takes arrays."""
    return (fieryness > 0) & (fieryness < WATER_DAMAGED)


@kernel
def is_unburned(fieryness: Any) -> Any:
    """Return True if a fieryness is 0 or 4, which means that no fuel has burnt."""
    return (fieryness == 0) | (fieryness == WATER_DAMAGED)


@kernel
def pour(heat: Heat, building: int, water: float) -> None:
    """Pour water on a building. Water that one cycle does not use stays on the building."""
    heat.water[building] += water
    heat.watered[building] = True


@kernel
def burn_cycle(physics: Physics, heat: Heat, flames: Flames) -> int:
    """Play one cycle of fire, and return how many buildings are burning."""
    _burn_fuel(physics, heat, flames)
    _cool(physics, heat)
    _mix_air(physics, heat)
    _radiate(physics, heat)
    _cool(physics, heat)
    return _read_fieryness(physics, heat, flames)


@kernel
def _is_alight(physics: Physics, heat: Heat, building: int) -> bool:
    hot = heat.temperature[building] >= _IGNITION
    return hot & physics.flammable[building] & (heat.fuel[building] > _ZERO)


@kernel
def _burn_fuel(physics: Physics, heat: Heat, flames: Flames) -> None:
    for building in range(len(heat.fuel)):
        fuel, alight = heat.fuel[building], _is_alight(physics, heat, building)
        rate = max(_SLOWEST_BURN, _BURN_RATE * heat.temperature[building] * fuel)
        burnt = min(fuel, rate) if alight else _ZERO
        heat.fuel[building] = fuel - burnt
        heat.temperature[building] += burnt * physics.degrees_in_fuel[building]
        flames.burning_time[building] += alight
        flames.flare_time[building] = (flames.flare_time[building] + 1) * alight


@kernel
def _cool(physics: Physics, heat: Heat) -> None:
    """Cool each building with its water, but not below the ambient temperature."""
    for building in range(len(heat.water)):
        water = heat.water[building]
        if water > _ZERO:
            energy = _WATER_ON_FLAMES if _is_alight(physics, heat, building) else _WATER_ON_WALLS
            degrees = energy * physics.degrees_per_energy[building]
            needed = max(heat.temperature[building] - _AMBIENT, _ZERO) / degrees
            heat.temperature[building] -= min(water, needed) * degrees
            heat.water[building] = water - np.floor(needed) if water > needed else _ZERO


@kernel
def _mix_air(physics: Physics, heat: Heat) -> None:
    """Exchange heat between each air cell, its 8 neighbours and the buildings in it."""
    width, cells = physics.air_columns, len(physics.air_mixing)
    above, level, below = heat.air, heat.air[width:], heat.air[2 * width : cells]
    for cell in range(len(below)):
        heat.air_columns[cell] = above[cell] + level[cell] + below[cell]

    left, middle, right = heat.air_columns, heat.air_columns[1:], heat.air_columns[2:]
    first = width + 1  # the first cell inside the rim
    air, mixing = heat.air[first : cells - first], physics.air_mixing[first:]
    for cell in range(len(air)):
        air[cell] = mixing[cell] * (left[cell] + middle[cell] + right[cell] - air[cell])

    for building in range(len(heat.temperature)):
        heat.sent[building] = heat.temperature[building] - _AMBIENT
    add_upright(physics.onto_air, heat.sent, heat.air)
    multiply_flat(physics.from_air, heat.air, heat.air_around)
    for building in range(len(heat.temperature)):
        difference = heat.air_around[building] - heat.sent[building]
        heat.temperature[building] += physics.air_exchange[building] * difference


@kernel
def _radiate(physics: Physics, heat: Heat) -> None:
    for building in range(len(heat.temperature)):
        kelvin = heat.temperature[building] + _KELVIN
        radiated = physics.radiance[building] * (kelvin * kelvin) * (kelvin * kelvin)
        # The cap matters only for a building with a very long outline and almost no volume.
        most = _HALF * kelvin / physics.degrees_per_energy[building]
        heat.sent[building], heat.received[building] = min(radiated, most), _ZERO
    add_upright(physics.radiation, heat.sent, heat.received)
    for row, building in enumerate(physics.receivers):
        gain = heat.received[row] - heat.sent[building]
        heat.temperature[building] += gain * physics.degrees_per_energy[building]


@kernel
def _read_fieryness(physics: Physics, heat: Heat, flames: Flames) -> int:
    burning = 0
    for building in range(len(heat.fuel)):
        fuel, alight = heat.fuel[building], _is_alight(physics, heat, building)
        stage = 1 + (fuel < _MIDDLE) + (fuel < _LATE) + (fuel <= _ZERO)
        untouched = WATER_DAMAGED * (heat.watered[building] & physics.flammable[building])
        out = WATER_DAMAGED + stage if fuel < _ONE else untouched
        flames.fieryness[building] = stage if alight else out
        burning += alight
    return burning
