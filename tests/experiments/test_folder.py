import contextlib
import os
import re
import sys
import types
from pathlib import Path

import mesa
import numpy as np
import pandas as pd
import pytest

from mesa_layered import compare
from mesa_layered._core import saved
from mesa_layered.experiments import Destination
from mesa_layered.experiments._execution import workers
from mesa_layered.experiments._execution.fingerprint import Fingerprint
from mesa_layered.experiments._execution.inputs import users_modules
from mesa_layered.experiments._execution.store import ResultFolder
from mesa_layered.rescue import RescueModel, neuro_fuzzy
from tests.experiments.meadow import Meadow
from tests.rescue.towns import write_legacy

RECHECKED = [0, 0]  # a kept run of each policy
MODEL = """
import mesa
from . import rules
from .rules import BONUS

class Game(mesa.Model):
    def __init__(self, rng=None):
        super().__init__(rng=rng)
        self.score = rules.play(self.rng) + BONUS
"""


def into(out, model=Meadow, policies=None, **options):
    options = {"seeds": 3, "jobs": 1, "progress": False} | options
    # Drawing takes longer than these runs.
    place = out if isinstance(out, Destination) else Destination(out, figures=lambda _: {})
    return compare(model, policies, out=place, **options)


def files(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.suffix != ".sqlite"}


@pytest.fixture
def runs(monkeypatch):
    """The seeds that are run. A fault put in the list is raised in its turn."""
    seen, run = [], workers.run_task

    def spy(job, task):
        if len(seen) == spy.stop_at:
            raise spy.fault
        seen.append(task[1])
        return run(job, task)

    spy.seen, spy.stop_at = seen, None
    monkeypatch.setattr(workers, "run_task", spy)
    return spy


def test_ctrl_c_keeps_what_was_done_and_the_same_call_does_the_rest(tmp_path, runs):
    runs.stop_at, runs.fault = 4, KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt, match=r"4 of 6 runs are kept in .* Repeat") as stop:
        into(tmp_path / "broken")
    assert len(stop.value.comparison.runs) == 4
    runs.stop_at = None
    resumed = into(tmp_path / "broken")
    assert runs.seen == [0, 0, 1, 1, *RECHECKED, 2, 2]
    whole = into(tmp_path / "whole")
    assert files(tmp_path / "broken") == files(tmp_path / "whole")
    assert resumed.history.equals(whole.history)


def test_more_seeds_add_to_a_folder_and_anything_else_is_refused(tmp_path, runs):
    into(tmp_path, seeds=2)
    into(tmp_path)
    assert runs.seen == [0, 0, 1, 1, *RECHECKED, 2, 2]
    before = files(tmp_path)
    for change, words in [
        ({"seeds": 2}, "other seeds"),
        ({"settings": {"days": 9}}, "other settings"),
        ({"steps": 9}, "other steps"),
        ({"policies": {"learning": {}, "lazy": {"effort": 0.6}}}, "other policies"),
        ({"metrics": {"meal": lambda model: 0}}, "other metrics"),
    ]:
        with pytest.raises(ValueError, match=words):
            into(tmp_path, **change)
    assert files(tmp_path) == before
    place = Destination(tmp_path, or_next=True, figures=lambda _: {})
    assert into(place, steps=9).folder.name == f"{tmp_path.name}-2"


def test_a_folder_of_something_else_or_in_use_is_left_alone(tmp_path):
    (tmp_path / "runs.csv").write_text("mine")
    with pytest.raises(ValueError, match=r"holds a runs\.csv of another"):
        into(tmp_path)
    with pytest.raises(ValueError, match=r"runs\.csv is not a folder"):
        into(tmp_path / "runs.csv" / "deeper")
    claims = [ResultFolder(tmp_path / "busy", {"seeds": 1}).claim({}, list) for _ in range(2)]
    with claims[0], pytest.raises(ValueError, match="Another command"), claims[1]:
        pass


@pytest.mark.parametrize("edit", [("BONUS = 1", "BONUS = 2"), ("random()", "normal()")])
def test_an_edit_to_a_file_that_the_model_imports_is_noticed(edit, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    rules = "BONUS = 1\ndef play(rng): return rng.random()\n"

    def attempt(place, text):
        package = tmp_path / place / "game"
        package.mkdir(parents=True)
        for name, content in {"__init__": "", "model": MODEL, "rules": text}.items():
            (package / f"{name}.py").write_text(content)
        return into(tmp_path / "out", f"{package}/model.py:Game", metrics="score", steps=1)

    attempt("first", rules)
    attempt("moved", f"# A comment changes nothing.\n{rules}")
    with pytest.raises(ValueError, match="other code"):
        attempt("edited", rules.replace(*edit))


def test_an_edited_map_is_noticed(tmp_path):
    settings = {"map": str(write_legacy(tmp_path)), "site_size": 1}
    into(tmp_path / "out", RescueModel, ["none"], settings=settings)
    (tmp_path / "blockades.lst").write_text("0")
    with pytest.raises(ValueError, match="other settings"):
        into(tmp_path / "out", RescueModel, ["none"], settings=settings)


def test_a_fingerprint_ignores_use_but_not_content():
    stack, grid = neuro_fuzzy(), pd.DataFrame({"a": [1, 2]})
    before = Fingerprint().of(stack)
    RescueModel(policy=stack, rng=0).run_model()
    assert Fingerprint().of(stack) == before
    values = [stack, stack.replace("EF", frozen=True), grid, grid + 1, 1, "1", [1], (1,)]
    values += [lambda: 1, lambda: 2, (lambda n: lambda: n)(1), (lambda n: lambda: n)(2)]
    assert len(set(map(Fingerprint().of, values))) == len(values)


def test_a_run_that_raises_is_shown_everywhere_and_tried_again(tmp_path, runs):
    found = into(tmp_path, settings={"fails_at": 1})
    assert found.failures[["policy", "seed", "fails_at"]].to_numpy().tolist() == [
        ["learning", 1, 1],
        ["lazy", 1, 1],
    ]
    assert found.runs["meal"].isna().tolist() == [False, True, False] * 2
    assert found.summary()[["seeds", "failed"]].to_numpy().tolist() == [[2, 1]] * 2
    assert "2 of 6 runs failed" in found.verdict()
    assert "2, and 1 failed" in found.to_markdown()
    assert re.search(
        r"seed=1, fails_at=1\nTraceback.*meadow.py", (tmp_path / "failures.txt").read_text(), re.S
    )
    assert "RuntimeError: a &lt;b&gt;drought" in (tmp_path / "report.html").read_text()
    into(tmp_path, settings={"fails_at": 1})
    assert runs.seen[6:] == [*RECHECKED, 1, 1]


def test_users_text_stays_text(tmp_path):
    names = ["=1+1", "<script>alert(1)</script>", "_$\\frac$ 5% | x", "-1"]
    found = into(
        Destination(tmp_path), policies={name: {} for name in names}, metrics={"@m": "meal"}
    )
    for table in ("runs.csv", "summary.csv"):
        assert pd.read_csv(tmp_path / table)["policy"].unique().tolist() == ["'=1+1", *names[1:]]
    assert "'@m" in pd.read_csv(tmp_path / "runs.csv")
    page = (tmp_path / "report.html").read_text()
    assert ("<script" in page, "&lt;script&gt;alert" in page) == (False, True)
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    assert page.count("<img") == 2
    assert r"| \<script\>alert(1)\</script\> |" in found.to_markdown()
    assert r"{\_\$\textbackslash frac\$ 5\% " in found.to_latex()


def test_the_report_gives_a_call_that_repeats_it(tmp_path):
    found = into(tmp_path, settings={"days": [5, 9]}, first_seed=4)
    again = eval(
        found.about["command"], {"mesa_layered": sys.modules["mesa_layered"], "Meadow": Meadow}
    )
    assert again.runs.equals(found.runs)
    assert re.search("seeds</dt><dd>4 to 6.*mesa 3", (tmp_path / "report.html").read_text(), re.S)


def test_a_full_disk_damages_no_earlier_file(tmp_path):
    resource = pytest.importorskip("resource")
    into(tmp_path, seeds=2)
    saved.write_whole(tmp_path / "policy.json", "earlier")
    before, limits = files(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    # To a program, a limit on the size of files is a disk that fills.
    resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"Cannot write(.|\n)* runs are kept"):
            into(tmp_path, seeds=30)
        with pytest.raises(OSError, match=r"policy\.json"):
            saved.write_whole(tmp_path / "policy.json", "x" * 50_000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    after = files(tmp_path)
    assert {name for name in before if after[name] != before[name]} == {"experiment.json"}
    assert not list(Path(tmp_path).glob(".*"))
    assert into(tmp_path, seeds=30).runs.equals(into(tmp_path / "anew", seeds=30).runs)


class Reader(mesa.Model):
    def __init__(self, read, rng=None):
        super().__init__(rng=rng)
        self.read, self.seed = read, rng

    def step(self):
        # Only a later seed reads, so that neither the rehearsal nor the recheck can see it.
        self.x = self.read() if self.seed == 1 else 0


def reading(out, read, **options):
    return into(out, Reader, settings={"read": read}, metrics="x", steps=1, **options)


def read_or_zero():
    try:
        return int(Path("data/other.txt").read_text())
    except OSError:
        return 0


@pytest.mark.parametrize(
    ("read", "changed"),
    [
        (lambda: int(Path("data/n.txt").read_text()), "n.txt"),
        (lambda: np.loadtxt("data/n.txt").item(), "n.txt"),
        (lambda: pd.read_csv("data/n.txt", header=None).iloc[0, 0], "n.txt"),
        (lambda: len(list(Path("data").glob("*"))), "other.txt"),
        (read_or_zero, "other.txt"),
    ],
    ids=["text", "numpy", "pandas", "listing", "missing"],
)
def test_a_change_to_a_file_that_any_run_read_is_noticed(read, changed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    Path("data/n.txt").write_text("1")
    reading("out", read)
    reading("out", read, seeds=4)
    Path("data", changed).write_text("2")
    with pytest.raises(ValueError, match=r"from before a change to .*data"):
        reading("out", read, seeds=4)
    found = reading(Destination("out", or_next=True, figures=lambda _: {}), read, seeds=4)
    assert (found.folder.name, found.runs["x"].max()) == ("out-2", 2)


def test_a_file_that_runs_write_is_no_input(tmp_path, monkeypatch):
    def log():
        Path("log.txt").write_text(str(os.urandom(8)))
        return bool(Path("log.txt").read_text())

    monkeypatch.chdir(tmp_path)
    reading("out", log)
    Path("log.txt").unlink()
    assert len(reading("out", log, seeds=4).runs) == 4


def test_a_file_that_changes_during_an_experiment_stops_it(tmp_path):
    class Steady(mesa.Model):
        def step(self):
            self.x = int((tmp_path / "n.txt").read_text())

    (tmp_path / "n.txt").write_text("1")
    with pytest.raises(ValueError, match=r"n\.txt has changed while the experiment ran"):
        into(
            tmp_path / "out",
            Steady,
            metrics="x",
            steps=1,
            progress=lambda done, total: (tmp_path / "n.txt").write_text("22"),
        )


def test_a_change_that_no_file_shows_is_noticed(tmp_path, monkeypatch):
    class Surrounded(mesa.Model):
        x = property(lambda self: len(os.environ["WEATHER"]))

    monkeypatch.setenv("WEATHER", "dry")
    into(tmp_path, Surrounded, metrics="x", steps=1)
    monkeypatch.setenv("WEATHER", "rainy")
    with pytest.raises(ValueError, match="whose x would now be different"):
        into(tmp_path, Surrounded, metrics="x", steps=1, seeds=4)


def test_a_notebooks_constants_count_and_its_other_names_do_not(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", notebook := types.ModuleType("__main__"))
    exec("class M:\n def step(self): self.model = [RATE for _ in 'x']", vars(notebook))
    hashes = []
    for notebook.RATE, notebook.model in [(1, "first"), (1, "second"), (2, "second")]:
        hashes.append(Fingerprint().of(notebook.M))
    assert hashes[0] == hashes[1] != hashes[2]


@pytest.mark.parametrize("or_next", [False, True])
def test_a_folder_that_is_taken_during_the_rehearsal_is_not_mixed(or_next, tmp_path):
    place = Destination(tmp_path / "out", or_next, figures=lambda _: {})

    class Slow(Meadow):
        def __init__(self, days, rng):
            super().__init__(days=days, rng=rng)
            if days == 9 and not place.path.exists():
                into(place, Slow, ["learning"], settings={"days": 2})

    with contextlib.nullcontext() if or_next else pytest.raises(ValueError, match="other settings"):
        assert into(place, Slow, ["learning"], settings={"days": 9}).folder.name == "out-2"
    assert set(pd.read_csv(place.path / "runs.csv")["days"]) == {2}


def test_a_model_may_list_the_folder_that_gets_its_results(tmp_path, monkeypatch):
    class Listing(mesa.Model):
        def step(self):
            self.x = len(list(Path().glob("*.txt")))

    monkeypatch.chdir(tmp_path)
    for seeds in (2, 3):
        assert len(into("out", Listing, metrics="x", steps=1, seeds=seeds).runs) == seeds


def test_a_scripts_definitions_count_and_its_call_does_not(tmp_path, monkeypatch):
    script = tmp_path / "script.py"
    monkeypatch.setitem(sys.modules, "__main__", main := types.ModuleType("__main__"))
    main.__file__, model = str(script), type("Model", (Meadow,), {"__module__": "__main__"})
    digests = []
    for gain, seeds in [(1, 2), (1, 4), (5, 4)]:
        script.write_text(f"class Rich:\n    gain = {gain}\ncompare(Model, seeds={seeds})")
        digests.append(users_modules(model)[str(script)])
    assert digests[0] == digests[1] != digests[2]
