import subprocess
import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_damaged_files_give_results_or_clear_errors(pytestconfig):
    command = [sys.executable, "-m", "tests.fuzz", "150"]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("clear errors") == done.stdout.count("results") == 3
