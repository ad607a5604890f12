import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from mesa_layered import compare
from mesa_layered.experiments._execution.store import ResultFolder
from mesa_layered.rescue import RescueModel
from tests.experiments.meadow import Meadow
from tests.rescue.towns import write_legacy

BIN = Path(sys.executable).parent
MEADOW = Path(__file__).with_name("meadow.py")


def wait_for(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("It never happened")


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler and two workers on loopback, in a folder from which no model can be imported."""
    home = tmp_path_factory.mktemp("cluster")
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", "scheduler.json"]
    commands = [["scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0"]]
    commands += [
        ["worker", "--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0"]
    ] * 2
    with contextlib.ExitStack() as stack:
        processes = []
        for command in commands:
            process = subprocess.Popen(
                [BIN / "dask", *command, *shared], cwd=home, stderr=subprocess.DEVNULL
            )
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        import distributed

        with distributed.Client(scheduler_file=home / "scheduler.json", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes[1]


def test_rows_are_the_same_here_on_two_cores_and_on_a_cluster_that_loses_a_worker(
    cluster, tmp_path, monkeypatch
):
    monkeypatch.setattr(sys, "path", list(sys.path))
    scheduler, victim = cluster
    model = f"{shutil.copy(MEADOW, tmp_path / 'my_meadow.py')}:Meadow"
    options = {
        "seeds": 30,
        "metrics": {"meal": "meal", "pid": lambda model: os.getpid()},
        "progress": False,
    }
    here, cores = (compare(model, jobs=jobs, **options) for jobs in (1, 2))

    keep = ResultFolder.keep

    def kill_on_the_way(folder, task, outcome):
        if outcome.metrics["pid"] == victim.pid:
            victim.kill()
        keep(folder, task, outcome)

    monkeypatch.setattr(ResultFolder, "keep", kill_on_the_way)
    far = compare(model, scheduler=scheduler, out=tmp_path / "out", **options)
    for other in (cores, far):
        assert other.runs.drop(columns="pid").equals(here.runs.drop(columns="pid"))
        assert other.history.equals(here.history)
        assert os.getpid() not in set(other.runs["pid"])
    assert victim.wait(10) == -signal.SIGKILL

    monkeypatch.chdir(write_legacy(tmp_path))  # a path that means nothing to the workers
    options = {"settings": {"map": ".", "site_size": 1}, "seeds": 3, "progress": False}
    rows = compare(RescueModel, ["nearest"], scheduler=scheduler, **options).runs
    assert rows.equals(compare(RescueModel, ["nearest"], jobs=1, **options).runs)


def test_a_model_that_cannot_be_sent_says_so():
    lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot be sent to workers"):
        compare(Meadow, metrics={"free": lambda model: lock.locked()}, jobs=2, progress=False)


def command(folder, *words):
    line = [BIN / "mesa-layered", words[0], f"{MEADOW}:Meadow", *words[1:]]
    return subprocess.Popen(
        line, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


@pytest.fixture
def ctrl_c_is_heard():
    """A shell makes its background jobs ignore Ctrl-C, and their children would too."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_the_command_survives_a_kill_and_ctrl_c(tmp_path, ctrl_c_is_heard):
    words = ("compare", "--seeds", "150", "--jobs", "1", "--out", "out")
    log = tmp_path / "out" / "runs.sqlite-wal"
    for stop, size in ((signal.SIGKILL, 100_000), (signal.SIGINT, 400_000)):
        with command(tmp_path, *words) as process:
            wait_for(lambda size=size: log.exists() and log.stat().st_size > size)
            process.send_signal(stop)
            said = process.communicate()[1]
    assert process.returncode == 130
    assert "runs are kept in out. Repeat the command" in said
    assert "Traceback" not in said
    with command(tmp_path, *words) as process:
        assert "Traceback" not in process.communicate()[1]
    expected = compare(Meadow, seeds=150, jobs=1, progress=False).runs.to_csv(index=False)
    assert (tmp_path / "out" / "runs.csv").read_text() == expected


def test_workers_are_not_reused_in_another_folder(tmp_path, monkeypatch):
    options = {"seeds": 2, "jobs": 2, "settings": {"days": 1}, "progress": False}
    metrics = {"n": lambda model: int(Path("n.txt").read_text())}
    for number in (1, 2):
        (folder := tmp_path / str(number)).mkdir()
        (folder / "n.txt").write_text(str(number))
        monkeypatch.chdir(folder)
        assert set(compare(Meadow, metrics=metrics, **options).runs["n"]) == {number}
