"""Training a policy into a file, with checkpoints on the way."""

import contextlib
import dataclasses
import itertools
import json
import logging
import os
import re
import time
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mesa_layered._core import checks, saved
from mesa_layered._core.progress import progress_bar
from mesa_layered.experiments import _arguments
from mesa_layered.experiments._discovery import Inventory
from mesa_layered.experiments._execution.inputs import (
    FileRecord,
    Files,
    unwatched,
    users_modules,
    watching,
)
from mesa_layered.experiments._execution.plan import (
    MAX_RUNS,
    MAX_SEED,
    Job,
    plan_variants,
    read_policy,
)
from mesa_layered.experiments._execution.provenance import describe
from mesa_layered.experiments._execution.rehearsal import rehearse
from mesa_layered.experiments._execution.run import Run, continuing, started, training_seed
from mesa_layered.experiments.model_interface import ModelSource, Simulation, model_class_from
from mesa_layered.experiments.policy_state import PolicyState, load_state

_CHECKPOINT_SECONDS = 1.0
_WORK_PER_CHECKPOINT = 20  # times as long as writing one takes
_HASH = re.compile(r'[0-9a-f]{16}"')


def train(
    model: ModelSource,
    policy: Any = None,
    *,
    out: str | os.PathLike[str],
    seed: int = 0,
    runs: int = 1,
    settings: Mapping[str, Any] | None = None,
    steps: int | None = None,
    progress: bool = True,
) -> Path:
    """Train a model's stacks and learners, and save them for `compare` or `load_policy`.

    Progress is kept beside ``out``, so after an interruption the same call goes on from there.

    Args:
        model: A Mesa model class, or ``"path/to/model.py:Class"``.
        policy: A policy's name or arguments, which the file keeps; or a file to train further.
        out: The file to write. Another policy that is there already is never overwritten.
        seed: Fixes the result. The runs' seeds derive from it, and no test can have them.
        runs: How many fresh models the learners live through, one after another.
        settings: More arguments for the model. They describe the world, so a test may have others.
        steps: The most steps in a run. By default a run lasts while ``model.running``.
        progress: Whether to show a progress bar.
    """
    model_class, path = model_class_from(model), Path(out).expanduser()
    checks.whole_number("seed", seed, 0, MAX_SEED)
    checks.whole_number("runs", runs, 1, MAX_RUNS)
    base = read_policy(model_class, policy)
    if base.overrides.file:  # it is trained further, and not frozen as for a test
        base = base.but(file=base.overrides.file._replace(frozen=False))
    saved.check_writable(path.absolute().parent)
    with watching() as opened:
        variants = plan_variants(model_class, {"trained": base}, settings, 1)
        if len(variants) > 1:
            raise ValueError("train takes one value for each setting, and cannot sweep.")
        job = Job(model_class, variants, {}, steps, 0)
        origin = json.loads(json.dumps(describe(job, 1, seed) | {"train_runs": runs}))
        checked = dataclasses.replace(job, metrics={"what is learned": _checksum})
        rehearse(checked, training_seed(seed, 0))
    given = {k: variants[0].settings.get(k, v) for k, v in base.arguments.items()}
    arguments = {name: _arguments.to_data(value) for name, value in given.items()}
    about = {"policy": base.name, "arguments": arguments, "origin": origin}
    with saved.locked(path):
        trainer = _Trainer(job, path, about, users_modules(model_class) | opened, progress)
        if not path.exists():
            try:
                trainer.train(seed, runs)
            except (KeyboardInterrupt, OSError) as error:
                error.add_note("Repeat the command to go on from the last checkpoint.")
                raise
    return path


def _checksum(model: Any) -> int:
    return zlib.crc32(json.dumps(PolicyState.of(Inventory(model)).to_data()).encode())


class _Trainer:
    """Takes learners through their runs, and writes the checkpoints and the policy.

    Raises:
        ValueError: The policy or the checkpoint is there already, from other training.
    """

    def __init__(
        self, job: Job, path: Path, about: dict[str, Any], opened: Files, progress: bool
    ) -> None:
        self._job, self._path, self._about, self._progress = job, path, about, progress
        self._checkpoint = path.with_name(f"{path.name}.checkpoint")
        self._files = FileRecord(path.absolute().parent, {})
        self._runs, self._learned = 0, PolicyState()
        self._within: Any = None
        self._opened: Files = {}
        if path.exists():
            self._read(path, "policy", opened)
            with contextlib.suppress(ValueError):  # a kill may have left this training's checkpoint
                self._read(self._checkpoint, "checkpoint", opened)
                self._checkpoint.unlink()
        elif self._checkpoint.exists():
            state = self._read(self._checkpoint, "checkpoint", opened)
            with saved.blaming(self._checkpoint):
                self._runs, self._within = state["runs"], state["within"]
                if state["learned"]:
                    self._learned = PolicyState.from_data(state["learned"])
        self._files.add(opened)
        self._due = time.monotonic() + _CHECKPOINT_SECONDS

    def train(self, seed: int, runs: int) -> None:
        """Do the runs that are left, and write the policy."""
        job = self._job
        while self._runs < runs:
            variant = continuing(job.variants[0], self._learned)
            with (
                watching() as self._opened,
                started(job, variant, training_seed(seed, self._runs), saving=True) as running,
            ):
                if not self._learned:
                    for found in Inventory(running.simulation.model).stacks:
                        found.part.train(rng=seed, progress=self._progress)
                    self._learned = running.supervisor.learned()
                self._live(running, f"Run {self._runs + 1} of {runs}")
                self._learned = running.supervisor.learned().completed_by(self._learned)
            self._files.add(self._opened)
            if not self._learned:
                raise ValueError("This policy has no learners or layers to train. Name another.")
            self._runs, self._within = self._runs + 1, None
            if time.monotonic() > self._due:
                self._save_checkpoint()
        self._save_policy()

    def _live(self, running: Run, title: str) -> None:
        simulation = running.simulation
        if within := self._within:
            with saved.blaming(self._checkpoint):
                load_state(simulation.model, PolicyState.from_data(within["learned"]), whole=True)
                simulation.resume(within["model"], within["steps"])
        with progress_bar(self._progress) as bar:
            counter = bar.add_task(title, total=self._job.steps, completed=simulation.taken)
            while running.step():
                bar.advance(counter)
                if time.monotonic() > self._due:
                    self._save_within(simulation)
        running.finish()

    def _save_within(self, simulation: Simulation) -> None:
        """Make a checkpoint in the middle of a run, if the model can."""
        start, snapshot = time.monotonic(), simulation.checkpoint()
        if snapshot is not None and (state := PolicyState.of(Inventory(simulation.model))):
            self._within = {
                "steps": simulation.taken,
                "model": snapshot,
                "learned": state.to_data(),
            }
            self._save_checkpoint(start)

    def _save_checkpoint(self, start: float | None = None) -> None:
        start = start or time.monotonic()
        self._files.add(self._opened)
        state = {"runs": self._runs, "learned": self._learned.to_data(), "within": self._within}
        with unwatched():
            saved.save(self._checkpoint, "checkpoint", self._content(state))
        now = time.monotonic()
        self._due = now + max(_CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT * (now - start))

    def _save_policy(self) -> None:
        """Write the policy. If something else has taken its name meanwhile, keep both."""
        text, path = saved.encode("policy", self._content(self._learned.to_data())), self._path
        others = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
        written = next(x for x in itertools.chain([path], others) if saved.write_new(x, text))
        self._checkpoint.unlink(missing_ok=True)
        if written != path:
            raise ValueError(f"{path} was written by another program. This policy is in {written}.")

    def _content(self, state: dict[str, Any]) -> dict[str, Any]:
        return {**self._about, "files": dict(sorted(self._files.digests.items())), **state}

    def _read(self, path: Path, kind: str, opened: Files) -> Any:
        """Return the content of a file, if it comes from this same training."""
        try:
            with saved.loading(path, kind) as content:
                differing = _differences(self._about["origin"], content, kind)
                self._files = FileRecord(path.absolute().parent, content.get("files", {}))
        except ValueError as error:
            raise ValueError(
                f"{error} It is left as it is: remove it, or choose another name."
            ) from None
        if "files" in content and not differing and (file := self._files.first_change(opened)):
            differing = [f"content of {file}"]
        if differing:
            raise ValueError(
                f"{path} comes from other training (other {', '.join(differing)}). Choose another "
                "name. To train it further, give it as the policy."
            )
        if "files" not in content:
            logging.getLogger("mesa_layered").warning(
                f"Going on from {path}. It is of format 1, so an edit to the model would not show."
            )
        return content


def _differences(ours: dict[str, Any], content: Any, kind: str) -> list[str]:
    """Name what differs from the origin of a file. A checkpoint outlives an upgrade."""
    theirs, keys = content.get("origin", {}), list(ours)
    if kind == "checkpoint":
        keys.remove("versions")
    if kind == "checkpoint" and "files" not in content:  # format 1 has other hashes
        keys = [key for key in keys if key not in ("code", "metrics")]
        ours, theirs = (json.loads(_HASH.sub('"', json.dumps(x))) for x in (ours, theirs))
    return [key for key in keys if theirs.get(key) != ours[key]]
