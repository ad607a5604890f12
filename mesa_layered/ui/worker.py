"""Running slow jobs in a background thread, so that the browser still gets answers."""

import contextlib
import logging
import threading
from collections.abc import Callable
from typing import NamedTuple, TypeAlias


class Progress(NamedTuple):
    """A description of a job's current step, and the fraction that is done, if known."""

    text: str
    share: float | None = None


Report: TypeAlias = Callable[[Progress], None]
"""The callback that a job calls between its steps. It raises if the job has been cancelled."""

Job: TypeAlias = Callable[[Report], None]


class _Cancelled(BaseException):
    """Ends a cancelled job. It is not an `Exception`, so no handler treats it as a failure."""


class Worker:
    """Runs one job at a time. A new job cancels the running job at that job's next report.

    Attributes:
        progress: The progress of the latest job, or None if that job has ended.
    """

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self.progress: Progress | None = None
        self._on_error = on_error
        self._latest: threading.Thread | None = None
        self._running, self._changing = threading.Lock(), threading.Lock()

    def start(self, job: Job, text: str) -> None:
        """Cancel the running job, and run a new job once the old one has stopped."""
        thread = threading.Thread(target=self._run, args=(job, Progress(text)), daemon=True)
        with self._changing:
            self._latest, self.progress = thread, Progress(text)
        thread.start()

    def stop(self) -> None:
        """Cancel the running job at its next report."""
        with self._changing:
            self._latest = self.progress = None

    def wait(self) -> None:
        """Block until no job is running."""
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
