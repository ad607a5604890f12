"""Hold our fire against traces of the real RoboCup Rescue fire simulator on Kobe.

Run it from the root of the repository: ``python -m benchmarks.fire_reference MAP TRACES``, with
the folders of the map and of the traces.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from mesa_layered.rescue import City, Fire, load_map
from mesa_layered.rescue.fire import EPISODE

BURNT_OUT, PATIENCE = 8, 40


def real_fire(city: City, traces: Path) -> Fire:
    """Return a cold city that radiates by the real simulator's view factors."""
    table = pd.read_csv(traces / "Kobe_view_factors_seed0.csv")
    ends = tuple(table[column].map(city.row_of) for column in ("from_id", "to_id"))
    shape = (len(city.buildings),) * 2
    return Fire(city, sparse.csr_array((table["view_factor"], ends), shape=shape))


def ignition_gaps(cold: Fire, traces: Path, seed: int = 0) -> tuple[pd.DataFrame, float]:
    """Compare free fires with those of one of the simulator's ray casts.

    Returns:
        The ``gap`` in cycles for each ``set`` and building that ignites in both, and the largest
        gap between the unburned curves, each averaged over the sets.
    """
    real = pd.read_csv(traces / "Kobe_buildings.csv").query(f"seed == {seed}")
    area, gaps, curves = cold.city.buildings["area"], [], []
    for _, start in pd.read_csv(traces / "ignition_sets.csv").query("map == 'Kobe'").iterrows():
        fire = cold.copy()
        fire.ignite(map(int, start["building_ids"].split()))
        ours, _ = fire.forecast(EPISODE)
        theirs = real[real["set"] == start["set"]].set_index("building_id")["ignition_cycle"]
        gap = (theirs[cold.city.buildings["id"]] - np.where(ours < 0, np.nan, ours)).abs()
        gaps.append(pd.DataFrame({"set": start["set"], "gap": gap.dropna()}))
        lost = np.bincount(ours[ours >= 0], area[ours >= 0], EPISODE + 1).cumsum()
        curves.append(1 - lost / area.sum())
    cycles = pd.read_csv(traces / "Kobe_cycles.csv").query(f"seed == {seed}")
    real_curve = cycles.groupby("cycle")["unburned_fraction"].mean()
    return pd.concat(gaps), float((real_curve - np.mean(curves, axis=0)).abs().max())


def same_trials(cold: Fire, traces: Path) -> list[bool]:
    """Tell for each extinguishing trial whether it has the same outcome and duration."""
    agreed = []
    for trial in pd.read_csv(traces / "Kobe_extinguish.csv").query("seed == 0").to_dict("records"):
        fire = cold.copy()
        fire.ignite([trial["building_id"]])
        fire.step(trial["cycles_burning"])
        water = trial["brigades"] * trial["power"]
        cycles, fieryness = fire.douse(trial["building_id"], water, PATIENCE)
        if cycles == 0:
            outcome = "not_burning"
        else:
            outcome = "burnt_out" if fieryness == BURNT_OUT else "out" if fieryness > 3 else "never"
        same_time = outcome != "out" or cycles == trial["cycles_until_out"]
        agreed.append(outcome == trial["outcome"] and same_time)
    return agreed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("map", type=Path)
    parser.add_argument("traces", type=Path)
    options = parser.parse_args()
    kobe = load_map(options.map)
    gaps, _ = ignition_gaps(real_fire(kobe, options.traces), options.traces)
    trials = same_trials(real_fire(kobe, options.traces), options.traces)
    print(f"Real view factors: mean ignition gap {gaps['gap'].mean():.2f} over {len(gaps)}")
    print(f"Real view factors: {sum(trials)} of {len(trials)} trials the same")
    for cast in range(3):
        gaps, curve = ignition_gaps(Fire(kobe), options.traces, cast)
        median = gaps.groupby("set")["gap"].mean().median()
        print(f"Our rays against cast {cast}: median gap {median:.1f}, curves within {curve:.3f}")
