"""Slow work, kept off the thread that answers the browser."""

import contextlib
import logging
import threading
from collections.abc import Callable
from typing import NamedTuple, TypeAlias


class Progress(NamedTuple):
    """What a job is doing, and the share that is done if it knows."""

    text: str
    share: float | None = None


Report: TypeAlias = Callable[[Progress], None]
"""What a job calls between its steps. It does not return if the job is no longer wanted."""

Job: TypeAlias = Callable[[Report], None]


class _Cancelled(BaseException):
    """Ends a job. It is no `Exception`, so that nothing on the way takes it for a failure."""


class Worker:
    """Runs one job at a time. A new job replaces the one under way, at its next report.

    Attributes:
        progress: That of the latest job, or None if that has ended.
    """

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self.progress: Progress | None = None
        self._on_error = on_error
        self._latest: threading.Thread | None = None
        self._running, self._changing = threading.Lock(), threading.Lock()

    def start(self, job: Job, text: str) -> None:
        """Run a job once the earlier one has given way."""
        thread = threading.Thread(target=self._run, args=(job, Progress(text)), daemon=True)
        with self._changing:
            self._latest, self.progress = thread, Progress(text)
        thread.start()

    def stop(self) -> None:
        """Drop the job at its next report."""
        with self._changing:
            self._latest = self.progress = None

    def wait(self) -> None:
        """Return once no job is running."""
        if thread := self._latest:
            thread.join()
        with self._running:
            pass

    def _run(self, job: Job, first: Progress) -> None:
        with self._running, contextlib.suppress(_Cancelled):
            self._report(first)
            try:
                job(self._report)
            except Exception as error:
                if not isinstance(error, ValueError | OSError):
                    logging.getLogger("mesa_layered").exception("A job of the app failed.")
                self._on_error(error)
            self._report(None)

    def _report(self, progress: Progress | None) -> None:
        with self._changing:
            if threading.current_thread() is not self._latest:
                raise _Cancelled
            self.progress = progress
