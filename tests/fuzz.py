"""Feed damaged maps and saved files to their readers: ``python -m tests.fuzz 10000``.

Each must give a result that works, or a `ValueError` that names the file. Input ``n`` of a reader
is always the same. It needs Linux, for the cap on memory.
"""

import argparse
import collections
import copy
import faulthandler
import json
import math
import random
import re
import resource
import tempfile
import traceback
import warnings
from pathlib import Path

import mesa
import numpy as np

import mesa_layered as ml
from mesa_layered._core import saved
from mesa_layered.rescue import RescueModel, burn, load_map
from tests.rescue.towns import write_gml, write_legacy

SECONDS, FIRST_SECONDS, BYTES = 10, 300, 4 * 2**30  # the first input of each kind compiles

WORDS = [0, 1, -1, 2, 3, 10, 11, 20, 255, 40_000, 10**6, 10**9, 2**31 - 1, -(2**31)]
TEXTS = [
    "",
    "0",
    "-1",
    "1",
    "4",
    "1e9",
    "1e-9",
    "nan",
    "inf",
    "9" * 30,
    "é",
    "\0",
    "#",
    "1,2",
    "&x;",
]
VALUES = [None, True, "", "x", [], {}, [[]], [0], *WORDS]
VALUES += [0.5, -0.5, 1e300, -1e300, math.nan, math.inf, 2**63, 2**70]


def damage_bytes(data, rng):
    at, size = rng.randrange(len(data) + 1), rng.choice([1, 4, 16, 200])
    piece = rng.choice([b"", rng.randbytes(size), data[at : at + size] * 2])
    return data[:at] + piece + rng.choice([data[at + size :]] * 4 + [b""])


def damage_words(data, rng):
    at = 4 * rng.randrange(len(data) // 4 + 1)
    return data[:at] + np.int32(rng.choice(WORDS)).tobytes() + data[at + 4 :]


def damage_text(data, rng):
    pattern = rng.choice([rb"-?\d+", rb"-?\d+", rb"[A-Za-z]+", rb"<[^>]*>|.*\n"])
    if not (found := list(re.finditer(pattern, data))):
        return data
    old = rng.choice(found)
    new = rng.choice([rng.choice(TEXTS).encode(), rng.choice(found)[0], old[0] * 2, b""])
    return data[: old.start()] + new + data[old.end() :]


def damage_tree(tree, rng):
    """Change, drop or repeat one node, with fields as likely as the many numbers in lists."""
    while True:
        key = rng.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
        if not (isinstance(tree[key], dict | list) and tree[key]) or rng.random() < 0.07:
            break
        tree = tree[key]
    how = rng.random()
    if how < 0.1 and len(tree) > 1:
        del tree[key]
    elif how < 0.2 and isinstance(tree, list):
        tree.append(copy.deepcopy(tree[key]))
    else:
        tree[key] = copy.deepcopy(rng.choice(VALUES))


def maps(write):
    def attempt(folder, rng):
        files = sorted(write(folder).iterdir())
        for _ in range(rng.choice([1, 1, 2, 4]) if rng else 0):
            file = rng.choice(files)
            fitting = damage_words if file.suffix == ".bin" else damage_text
            damage = rng.choice([fitting] * 4 + [damage_bytes])
            file.write_bytes(damage(file.read_bytes(), rng))
        city = load_map(folder)
        burn(city, city.buildings["id"][~city.buildings["fireproof"]][:1].tolist() or None, 20)
        model = RescueModel(map=city, policy="nearest", site_size=1, sites=1, duration=20, rng=0)
        model.run_model()
        assert 0 <= model.metrics["lost_fraction"] <= 1

    return attempt


def examples(stack, rng):
    for scenario in range(5):
        x = rng.random(5)
        yield scenario, {"x": x, "net": 2 * x, "line": x}


class Zoo(mesa.Model):
    """One of everything that can be saved."""

    def __init__(self):
        from sklearn.linear_model import Ridge

        super().__init__(rng=0)
        shape = {"n_actions": 3, "rng": 0, "features": 2}
        self.cases = ml.CaseLearner(**shape, preset=ml.AdaptivePreset(discount=0.5))
        self.fuzzy = ml.CaseLearner(**shape, preset="fuzzy")
        self.paper = ml.CaseLearner(**shape, preset="paper")
        self.rules = ml.RuleLearner(**shape, discount=0.5)
        self.rules.seed("if x0 > 0.5: action 1 +1")
        self.ordered = ml.RuleLearner(**shape, ordered=True)
        self.table = ml.TableLearner(**shape, capacity=1024)
        preset = ml.NetworkPreset(hidden=2, members=4, trial=1, patience=1, recurrent=True)
        self.network = ml.NetworkLearner(**shape, preset=preset)
        terms = ml.FuzzyVariable.from_peaks({"low": 0, "high": 1})
        rules = ["if x is low then vague is high", "if x is high then vague is low"]
        layers = [
            ml.Layer("net", ml.Network(2, iterations=5), inputs="x", examples=examples),
            ml.Layer("line", Ridge(), inputs="x", examples=examples),
            ml.Layer(
                "fuzzy", ml.FuzzySystem(inputs={"x": terms}, outputs={"vague": terms}, rules=rules)
            ),
            ml.Layer("sum", ml.Weighted([1, 2, 3]), inputs=["net", "line", "vague"]),
            ml.Layer("power", ml.PowerLaw([2], [1]), inputs="x"),
        ]
        self.stack = ml.LayerStack(layers, inputs=["x"])

    def step(self):
        case_learners = self.cases, self.fuzzy, self.paper
        for learner in (*case_learners, self.rules, self.ordered, self.table, self.network):
            for step, situation in enumerate(self.rng.random((30, 2))):
                action = learner.act(situation)
                assert 0 <= action < 3
                learner.reward(action * situation[0], last=step % 4 == 3)
            str(learner.explain())
            learner.offspring().act([0, 0])


def policies():
    with tempfile.TemporaryDirectory() as folder:
        zoo = Zoo()
        zoo.stack.train(progress=False)
        zoo.step()
        ml.save_policy(zoo, file := Path(folder, "policy.json"))
        clean = file.read_bytes()

    def attempt(folder, rng):
        from mesa_layered.experiments.policy_state import PolicyFile, load_state

        file, zoo = folder / "policy.json", Zoo()
        if rng and rng.random() < 0.1:
            file.write_bytes(rng.choice([damage_bytes, damage_text])(clean, rng))
        else:  # with a checksum that fits, so that the damage gets past it
            content = json.loads(clean)["content"]
            for _ in range(rng.choice([1, 1, 2]) if rng else 0):
                damage_tree(content, rng)
            saved.save(file, "policy", content)
        if rng and rng.random() < 0.5:
            ml.load_policy(zoo, file, frozen=rng.random() < 0.3)
        else:  # as from a checkpoint
            learned = PolicyFile.read(file).state
            with saved.blaming(file):
                load_state(zoo, learned, whole=True)
        zoo.step()
        if zoo.stack.trained:
            try:
                zoo.stack({"x": [0, 0.5, 1]})
            except ValueError as error:
                if "Outputs must be finite" not in str(error):
                    raise

    return attempt


def fuzz(attempt, inputs):
    """Return how many inputs gave a result and how many a clear error, and print the others."""
    outcomes = collections.Counter()
    for number in inputs:
        faulthandler.dump_traceback_later(SECONDS if outcomes else FIRST_SECONDS, exit=True)
        with tempfile.TemporaryDirectory() as folder:
            try:
                attempt(Path(folder), None if number is None else random.Random(number))
                outcomes["results"] += 1
            except Exception as error:
                is_clear = type(error) is ValueError and Path(folder).name in str(error)
                outcomes["clear errors" if is_clear else "faults"] += 1
                if not is_clear:
                    place = traceback.extract_tb(error.__traceback__)[-1]
                    print(f"Input {number}, in {place.name}: {error!r:.200}", flush=True)
    faulthandler.cancel_dump_traceback_later()
    return outcomes


if __name__ == "__main__":
    readers = {
        "legacy": lambda: maps(write_legacy),
        "gml": lambda: maps(write_gml),
        "saved": policies,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=int)
    parser.add_argument("readers", nargs="*", default=list(readers))
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (BYTES, BYTES))
    faulthandler.enable()
    warnings.simplefilter("error")
    faults = 0
    for name in options.readers:
        attempt = readers[name]()
        assert fuzz(attempt, [None]) == {"results": 1}, "The undamaged input must work."
        outcomes = fuzz(attempt, range(options.inputs))
        faults += outcomes["faults"]
        print(f"{name}: {dict(outcomes)}")
    raise SystemExit(bool(faults))
