"""The traps in Numba's cache that `kernel` closes, each in fresh processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mesa_layered._core import kernels, linking
from mesa_layered._core.streams import STREAM, split

CALLEE = """
import numpy as np
from mesa_layered._core.kernels import kernel

@kernel
def measure(base):
    total = 0.0
    for value in base.values:
        total += np.cos(value) * {factor}
    return total
"""

CALLER = """
import numpy as np
from mesa_layered.callee import measure
from mesa_layered._core.kernels import kernel, record

@kernel
def measure_two(first, second):
    return measure(first[0]), measure(second[0])

def totals(*lengths):
    return measure_two(*(np.zeros(1, record(values=("f8", (length,)))) for length in lengths))
"""


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "mesa_layered"
    (package / "_core").mkdir(parents=True)
    for module in (kernels, linking):
        shutil.copy(module.__file__, package / "_core")
    (package / "__init__.py").touch()
    (package / "callee.py").write_text(CALLEE.format(factor=1))
    (package / "caller.py").write_text(CALLER)
    return package


def run(package: Path, *lengths, home="mesa_layered"):
    script = f"from {home}.caller import totals; print(*totals{lengths})"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(package.parent / "cache")}
    done = subprocess.run(
        [sys.executable, "-B", "-c", script],
        cwd=package.parent,
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout.split(), "compiling" in done.stderr


def test_compiling_is_announced_cached_and_redone_when_a_callee_changes(package):
    assert run(package, 3, 3) == (["3.0", "3.0"], True)
    assert run(package, 3, 3) == (["3.0", "3.0"], False)
    (package / "callee.py").write_text(CALLEE.format(factor=2))
    assert run(package, 3, 3) == (["6.0", "6.0"], True)


def test_a_users_own_kernel_is_compiled_again_when_its_neighbour_changes(package):
    own = package.parent / "own"
    own.mkdir()
    (own / "caller.py").write_text(CALLER.replace("mesa_layered.callee", "own.callee"))
    for factor, total in ((1, "3.0"), (2, "6.0")):
        (own / "callee.py").write_text(CALLEE.format(factor=factor))
        assert run(package, 3, 3, home="own")[0] == [total, total]


def test_a_users_kernel_can_be_imported_under_two_names(package):
    own = package.parent / "outer" / "own"
    own.mkdir(parents=True)
    (own / "rule.py").write_text(
        "from typing import NamedTuple\n"
        "from mesa_layered._core.kernels import kernel\n"
        "class Pair(NamedTuple):\n    first: int\n"
        "@kernel\ndef first(pair):\n    return pair.first\n"
        "assert first(Pair(3)) == 3\n"
    )
    shutil.copytree(package, own.parent / package.name)
    for folder, module in ((own.parent, "own.rule"), (package.parent, "outer.own.rule")):
        subprocess.run([sys.executable, "-c", f"import {module}"], cwd=folder, check=True)


def test_code_that_two_processes_cached_for_different_records_is_kept_apart(package):
    run(package, 3, 3)
    run(package, 5, 5)
    assert run(package, 3, 5) == (["3.0", "5.0"], True)


def test_streams_are_splitmix64():
    streams = np.array([(1234567,)], STREAM)
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [split(streams, 0) for _ in range(3)] == published


def test_processes_that_compile_other_types_at_once_leave_the_cache_sound(package):
    # The second process saves its code last, but has read the index before the first wrote it.
    (package / "racing").mkdir()
    (package / "racing" / "caller.py").write_text(
        "from numba.core.caching import IndexDataCacheFile\n"
        "from mesa_layered.caller import totals\n"
        "IndexDataCacheFile._load_index = lambda self: {}\n"
        "IndexDataCacheFile._save_index = lambda self, overloads: None\n"
    )
    assert run(package, 3, 3) == (["3.0", "3.0"], True)
    assert run(package, 5, 5, home="mesa_layered.racing") == (["5.0", "5.0"], True)
    assert run(package, 3, 3) == (["3.0", "3.0"], False)
