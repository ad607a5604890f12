"""Where runs happen: in this process, in others on this machine, or on a Dask cluster."""

import contextlib
import functools
import itertools
import math
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any, Self

import cloudpickle
import joblib
import mesa

from mesa_layered._core import checks
from mesa_layered._core.kernels import source_hash
from mesa_layered.experiments._execution.fingerprint import Fingerprint, by_value
from mesa_layered.experiments._execution.inputs import users_modules
from mesa_layered.experiments._execution.plan import Job
from mesa_layered.experiments._execution.run import Outcome, Task, run_task

# Workers take a few seconds to start, so a job with less than this left does without them.
_WORTH_WORKERS = 8.0
_BATCH_SECONDS = 0.25
_PATIENCE = 30  # seconds to wait for a scheduler, and for its first worker

_ONE_AT_A_TIME = threading.Lock()  # runs share the global generators, and a job's stacks


class Workers:
    """Runs tasks, and yields each outcome as it comes. Use it in a ``with`` statement.

    Args:
        jobs: How many processes to use; None for all the cores, once that seems to pay.
        scheduler: The address of a Dask scheduler, to use in their place.
        expected: How many runs it will be asked for in all.
    """

    def __init__(self, jobs: int | None, scheduler: str | None, expected: int) -> None:
        if jobs is not None:
            checks.whole_number("jobs", jobs, 1, 1024)
        if jobs is not None and scheduler is not None:
            raise ValueError("Give jobs or a scheduler, not both. A cluster has its own workers.")
        self._jobs, self._scheduler, self._left = jobs, scheduler, expected
        self._client: Any = None
        self._done, self._seconds = 0, 0.0

    def __enter__(self) -> Self:
        if self._scheduler is not None:
            self._client = _connect(self._scheduler)
        return self

    def __exit__(self, *error: object) -> None:
        if self._client is not None:
            self._client.close()

    def run(self, job: Job, tasks: Sequence[Task]) -> Generator[tuple[Task, Outcome], None, None]:
        """Yield each task with its outcome, in any order."""
        waiting, packed = iter(tasks), None
        if self._client is None:
            for index, task in enumerate(tasks):
                if self._processes(len(tasks) - index) > 1 and (packed := self._try_to_pack(job)):
                    break
                start = time.perf_counter()
                outcome = run_task(job, task)
                self._done += 2 if task in job.repeated else 1
                self._left -= 1
                self._seconds += time.perf_counter() - start
                yield next(waiting), outcome
        if rest := list(waiting):
            elsewhere = self._on_cluster if self._client else self._on_cores
            with contextlib.closing(elsewhere(packed or _pack(job), rest)) as batches:
                yield from itertools.chain.from_iterable(batches)

    def _processes(self, tasks: int) -> int:
        pays = self._seconds * self._left > _WORTH_WORKERS * self._done
        return min(self._jobs or (joblib.cpu_count() if pays else 1), tasks)

    def _try_to_pack(self, job: Job) -> bytes | None:
        try:
            return _pack(job)
        except ValueError:
            if self._jobs:
                raise
            self._jobs = 1
            return None

    def _on_cores(self, packed: bytes, tasks: list[Task]) -> Any:
        from joblib.externals.loky import BrokenProcessPool

        processes = self._jobs or joblib.cpu_count()
        # joblib reuses its workers while these arguments stay the same. After a change, the old
        # workers would read other files, or run modules as they were when first imported.
        surroundings = str(Path.cwd()), list(sys.path), dict(os.environ), users_modules(mesa.Model)
        pool = joblib.Parallel(
            processes,
            return_as="generator_unordered",
            initializer=_serve,
            initargs=(Fingerprint().of(surroundings),),
        )
        try:
            # Closing the generator early, at Ctrl-C, makes joblib warn of the runs that it drops.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning)
                yield from pool(joblib.delayed(_run_batch)(packed, [task]) for task in tasks)
        except BrokenProcessPool as error:
            raise ChildProcessError(
                "A worker process died, as when memory runs out or a model crashes Python. "
                "Fewer jobs may help."
            ) from error

    def _on_cluster(self, packed: bytes, tasks: list[Task]) -> Any:
        import distributed

        client, waiting, size = self._client, iter(tasks), 1
        # As a task and not scattered data, the job outlives the workers that hold it.
        job = client.submit(bytes, packed, pure=False)
        batches: dict[Any, list[Task]] = {}
        finished = distributed.as_completed(loop=client.loop)
        while True:
            room = 2 * max(1, sum(client.nthreads().values())) - len(batches)
            for batch in filter(None, (list(itertools.islice(waiting, size)) for _ in range(room))):
                future = client.submit(_run_timed, job, batch, _versions(), pure=False)
                batches[future] = batch
                finished.add(future)
            if not batches:
                return
            for future in finished.next_batch():
                batch = batches.pop(future)
                try:
                    outcomes, seconds = future.result()
                except distributed.KilledWorker as error:
                    outcomes, seconds = (
                        [(t, Outcome({}, {}, f"{error}\n")) for t in batch],
                        math.inf,
                    )
                except CancelledError as error:
                    raise ConnectionError(f"The scheduler at {self._scheduler} is gone.") from error
                size = max(1, min(2 * size, int(_BATCH_SECONDS * len(batch) / max(seconds, 1e-6))))
                yield outcomes


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise ValueError("A scheduler needs Dask: install mesa-layered[cluster].") from None
    try:
        client = distributed.Client(address, timeout=_PATIENCE // 3, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"No Dask scheduler answers at {address}: {error}") from None
    try:
        client.wait_for_workers(1, timeout=_PATIENCE)
    except TimeoutError:
        client.close()
        raise ValueError(
            f"The scheduler has no workers. Start one: dask worker {address}"
        ) from None
    return client


def _pack(job: Job) -> bytes:
    """Pickle a job with the user's code inside, so that workers run just what is loaded here."""
    fingerprint = Fingerprint()
    fingerprint.of(job)
    try:
        with by_value(fingerprint.modules):
            return cloudpickle.dumps(job)
    except (TypeError, pickle.PicklingError, RecursionError) as error:
        raise ValueError(f"The model cannot be sent to workers: {error}. Use one job.") from None


_unpack = functools.lru_cache(maxsize=1)(pickle.loads)


def _run_batch(packed: bytes, tasks: list[Task]) -> list[tuple[Task, Outcome]]:
    with _ONE_AT_A_TIME:
        job = _unpack(packed)
        return [(task, run_task(job, task)) for task in tasks]


def _run_timed(packed: bytes, tasks: list[Task], versions: str) -> tuple[Any, float]:
    if _versions() != versions:
        raise ValueError(f"A worker has {_versions()}, not {versions}. Install the same on all.")
    start = time.perf_counter()
    return _run_batch(packed, tasks), time.perf_counter() - start


def _versions() -> str:
    return f"Mesa {mesa.__version__} and the mesa-layered code {source_hash()}"


def _serve(surroundings: str) -> None:
    """Leave Ctrl-C to the main process, and end when it does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
