"""Training a policy into a file, with checkpoints on the way."""

import dataclasses
import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mesa_layered import checks, saved
from mesa_layered.experiments.changes import Teach
from mesa_layered.experiments.learned import learned_by, teach
from mesa_layered.experiments.loading import ModelSource, model_class_from
from mesa_layered.experiments.parts import learners_of, parts_of
from mesa_layered.experiments.plan import MAX_RUNS, MAX_SEED, Job, one_policy, plan_variants
from mesa_layered.experiments.provenance import describe
from mesa_layered.experiments.rehearsal import rehearse
from mesa_layered.experiments.run import Running, continuing, started, training_seed
from mesa_layered.layers import LayerStack
from mesa_layered.progress import progress_bar

_CHECKPOINT_SECONDS = 1.0
_WORK_PER_CHECKPOINT = 20  # times as long as writing one takes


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
        policy: A policy's name or arguments, or a file to train further.
        out: The file to write. Another policy that is there already is never overwritten.
        seed: Fixes the result. The runs' seeds derive from it, and no test can have them.
        runs: How many fresh models the learners live through, one after another.
        settings: More arguments for the model.
        steps: The most steps in a run. By default a run lasts while ``model.running``.
        progress: Whether to show a progress bar.
    """
    model_class, path = model_class_from(model), Path(out).expanduser()
    checks.whole_number("seed", seed, 0, MAX_SEED)
    checks.whole_number("runs", runs, 1, MAX_RUNS)
    name, base = one_policy(model_class, policy)
    variant, *swept = plan_variants(model_class, {"trained": base}, settings or {}, 1)
    if swept:
        raise ValueError("train takes one value for each setting, and cannot sweep.")
    # A file is trained further, and not frozen as for a test.
    changes = [
        dataclasses.replace(c, frozen=False) if isinstance(c, Teach) else c for c in variant.changes
    ]
    job = Job(model_class, [variant._replace(changes=tuple(changes))], {}, steps, 0)
    origin = json.loads(json.dumps(describe(job, 1, seed) | {"train_runs": runs}))
    trainer = _Trainer(job, path.with_name(f"{path.name}.checkpoint"), origin, progress)
    saved.check_writable(path.absolute().parent)
    if path.exists():
        _require_same(path, "policy", origin)
    else:
        rehearse(job, training_seed(seed, 0))
        try:
            learned = trainer.train(seed, runs)
        except (KeyboardInterrupt, OSError) as error:
            error.add_note("Repeat the command to go on from the last checkpoint.")
            raise
        saved.save(path, "policy", {"policy": name, "origin": origin, **learned})
    trainer.checkpoint.unlink(missing_ok=True)
    return path


def _require_same(path: Path, kind: str, origin: dict[str, Any]) -> Any:
    try:
        with saved.loading(path, kind) as content:
            theirs = content.get("origin", {})
            differing = [key for key in origin if theirs.get(key) != origin[key]]
    except ValueError as error:
        raise ValueError(
            f"{error} It is left as it is: remove it, or choose another name."
        ) from None
    if differing:
        raise ValueError(
            f"{path} comes from other training (other {', '.join(differing)}). Choose another name."
        )
    return content


class _Trainer:
    """Takes learners through their runs. Its state is what a checkpoint holds."""

    def __init__(self, job: Job, checkpoint: Path, origin: dict[str, Any], progress: bool) -> None:
        self._job, self.checkpoint, self._progress = job, checkpoint, progress
        self._state: dict[str, Any] = {"origin": origin, "runs": 0, "learned": None, "within": None}
        if checkpoint.exists():
            self._state = _require_same(checkpoint, "checkpoint", origin)
        self._due = time.monotonic() + _CHECKPOINT_SECONDS

    def train(self, seed: int, runs: int) -> dict[str, Any]:
        job, state = self._job, self._state
        while (number := state["runs"]) < runs:
            changes = continuing(state["learned"])
            with started(job, job.variants[0], training_seed(seed, number), *changes) as running:
                stacks = parts_of(running.model, LayerStack).values()
                if not stacks and not any(learners_of(running.model)):
                    raise ValueError(
                        "This policy has no learners or layers to train. Name another."
                    )
                for stack in stacks if state["learned"] is None else ():
                    stack.train(rng=seed, progress=self._progress)
                state["learned"] = state["learned"] or running.learned(None)
                self._live(running, f"Run {number + 1} of {runs}")
                state.update(
                    runs=number + 1,
                    learned=running.learned(state["learned"]),
                    within=None,
                )
            if time.monotonic() > self._due:
                self._save()
        return state["learned"]

    def _live(self, running: Running, title: str) -> None:
        model, running.remembering = running.model, True
        if within := self._state["within"]:
            with saved.blaming(self.checkpoint):
                teach(model, within["learned"], whole=True)
                model.resume(within["model"])
                running.taken = within["steps"]
        with progress_bar(self._progress) as bar:
            counter = bar.add_task(title, total=self._job.steps, completed=running.taken)
            while running.step():
                bar.advance(counter)
                due = (
                    time.monotonic() > self._due and model.running and hasattr(model, "checkpoint")
                )
                if due and (snapshot := model.checkpoint()) is not None:
                    start = time.monotonic()
                    self._state["within"] = {
                        "steps": running.taken,
                        "model": snapshot,
                        "learned": learned_by(model),
                    }
                    self._save(start)

    def _save(self, start: float | None = None) -> None:
        start = start or time.monotonic()
        saved.save(self.checkpoint, "checkpoint", self._state)
        now = time.monotonic()
        self._due = now + max(_CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT * (now - start))
