"""Timing whole commands."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

COMMAND = str(Path(sys.executable).with_name("mesa-layered"))


class Cost(NamedTuple):
    """What a process took: wall time to its end and to its first word, and its peak of memory."""

    seconds: float
    first_word: float
    megabytes: float


def cost_of(*words: object, cache: str | None = None) -> Cost:
    """Run a command in an empty folder. With ``cache``, what it compiles or trains goes there."""
    places = {"NUMBA_CACHE_DIR": cache, "MESA_LAYERED_CACHE": cache} if cache else {}
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"} | places
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        with subprocess.Popen(
            list(map(str, words)),
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            assert process.stdout
            output = process.stdout.read(1)
            first_word = time.perf_counter() - start
            output += process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise ChildProcessError(f"{words} failed: {output.decode()}")
        return Cost(time.perf_counter() - start, first_word, usage.ru_maxrss / 1000)
