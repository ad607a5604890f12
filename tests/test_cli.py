import socket
import subprocess
import sys

import pandas as pd
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

from mesa_layered import cli, rescue
from mesa_layered.cli import app
from mesa_layered.pursuit import METRICS, PAPER_POLICIES
from tests.rescue.towns import write_legacy


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, line.split(), env={"COLUMNS": "80"})


def run_batch(pytestconfig, world, options):
    command = [sys.executable, pytestconfig.rootpath / "batch" / f"{world}.py", *options.split()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    return " ".join(done.stdout.split())


def test_compare_and_the_batch_script_give_the_same_rows_and_tables(invoke, tmp_path, pytestconfig):
    result = invoke(
        "compare pursuit --seeds 2 --first-seed 3 --set generations=5 --set predators=4,8"
    )
    assert result.exit_code == 0, result.output
    options = "--seeds 2 --first-seed 3 --generations 5 --predators 4 8 --jobs 2 --out batch.csv"
    printed = run_batch(pytestconfig, "pursuit", options)

    folder = tmp_path / "results" / "pursuit"
    assert (folder / "runs.csv").read_text() == (tmp_path / "batch.csv").read_text()
    assert printed in " ".join(result.stdout.split())
    runs = pd.read_csv(folder / "runs.csv")
    settings = ["predators", "generations", "size", "obstacles", "prey"]
    assert list(runs.columns) == ["policy", "seed", *settings, *METRICS]
    assert len(runs) == len(PAPER_POLICIES) * 2 * 2
    assert len(pd.read_csv(folder / "summary.csv")) == len(PAPER_POLICIES) * 2 * len(METRICS)
    assert "…" not in result.stdout
    for name in ("captures.png", "energy.png"):
        assert imread(folder / name).std() > 0.05


def test_so_do_they_for_rescue(invoke, tmp_path, pytestconfig):
    result = invoke("compare rescue --seeds 2 --first-seed 3 --set site_size=5,20")
    assert result.exit_code == 0, result.output
    options = "--seeds 2 --first-seed 3 --site-size 5 20 --jobs 1 --out batch.csv"
    printed = run_batch(pytestconfig, "rescue", options)

    folder = tmp_path / "results" / "rescue"
    assert (folder / "runs.csv").read_text() == (tmp_path / "batch.csv").read_text()
    assert printed in " ".join(result.stdout.split())
    runs = pd.read_csv(folder / "runs.csv")
    settings = ["site_size", "sites", "brigades", "blockades"]
    assert list(runs.columns) == ["policy", "seed", *settings, *rescue.METRICS]
    assert len(runs) == len(rescue.POLICIES) * 2 * 2 * 2
    assert imread(folder / "score.png").std() > 0.05


def test_the_default_sweep_keeps_to_the_sizes_that_a_map_allows(invoke, tmp_path):
    write_legacy(tmp_path)
    result = invoke("compare rescue --map . --policies none,sector --seeds 2")
    assert result.exit_code == 0, result.output
    assert set(pd.read_csv(tmp_path / "results/rescue/runs.csv")["site_size"]) == {1}
    assert rescue.paper_settings({"map": rescue.generate_city(30)})["site_size"] == [5, 10]


def test_burn_writes_a_row_for_each_building_and_overwrites_only_its_own(invoke, tmp_path):
    write_legacy(tmp_path)
    for _ in range(2):
        assert (
            invoke("burn --map . --ignite 2 --ignite 1 --cycles 1 --out new/fire.csv").exit_code
            == 0
        )
    rows = (tmp_path / "new" / "fire.csv").read_text().split()
    assert rows == ["building_id,ignition_cycle,burnout_cycle", "1,0,", "2,0,", "3,,"]
    assert "gisini.txt exists" in invoke("burn --out gisini.txt").stderr
    assert "Refuge" in (tmp_path / "gisini.txt").read_text()


def test_a_users_model_is_trained_compared_and_its_failures_are_shown(
    invoke, tmp_path, pytestconfig
):
    model = f"{pytestconfig.rootpath}/tests/experiments/meadow.py:Meadow"
    assert invoke(f"train {model} --policy learning --runs 2 --out team.json").exit_code == 0
    line = f"compare {model} --policies lazy,team.json --seeds 7 --set fails_at=6"
    result = invoke(f"{line} --jobs 1")
    assert result.exit_code == 1
    assert "'team.json' beats 'lazy'" in result.stdout
    assert "6, and 1 failed" in result.stdout
    assert "seed=6, fails_at=6:\nTraceback" in result.stderr
    assert f"mesa-layered {line}</pre>" in (tmp_path / "results/Meadow/report.html").read_text()


def test_words_are_read_as_values_and_one_seed_is_enough(invoke, tmp_path):
    result = invoke(
        "compare pursuit --policies auction --seeds 1 --set generations=1 --set walls=TRUE "
        "--set sensing-range=none,4 --set test_runs=0 --out here"
    )
    assert result.exit_code == 0, result.output
    runs = pd.read_csv(tmp_path / "here" / "runs.csv")
    assert runs["walls"].all()
    assert runs["sensing_range"].fillna(0).tolist() == [0, 4]
    assert "4.04" in result.stdout  # the paper's energy for the auction


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("persuit", "Did you mean 'pursuit'"),
        ("pursuit --policies auction,layered", "Unknown policy 'layered'"),
        ("pursuit --set predator=4", "Did you mean 'predators'"),
        ("pursuit --set predators=8,0", "predators must be at least 1, got 0"),
        ("pursuit --set predators=many", "predators must be a whole number, got 'many'"),
        ("pursuit --set size=3", "need 14 cells"),
        ("pursuit --set cap=-1", "cap must be at least 2"),
        ("pursuit --set predators", "NAME=VALUE"),
        ("pursuit --set size=9 --set size=8", "twice"),
        ("pursuit --set seed=1", "not a setting"),
        ("pursuit --seeds 0", "seeds must be at least 1"),
        ("model.py:Model", "There is no model at"),
        ("pursuit --policies team.json", "Cannot load team.json"),
        ("pursuit --map here", "--map is for the rescue world"),
        ("rescue --map here", "There is no map at here"),
        ("rescue --set site_size=20,900", "732 buildings that can"),
    ],
)
def test_bad_input_exits_with_status_2_and_writes_nothing(invoke, tmp_path, line, words):
    result = invoke(f"compare {line}")
    assert result.exit_code == 2
    assert words in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "words"),
    [("--ignite 1,x", "such as 12,34"), ("--ignite 0", "the id 0"), ("--cycles -1", "at least 0")],
)
def test_so_does_a_bad_burn(invoke, tmp_path, options, words):
    result = invoke(f"burn {options} --out fire.csv")
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert words in result.stderr


def test_the_app_refuses_a_port_that_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = CliRunner().invoke(app, ["app", "--host", "127.0.0.1", "--port", port])
    assert result.exit_code == 2
    assert "Choose another --port" in result.stderr


def test_help_imports_nothing_heavy():
    script = "from mesa_layered.cli import app; app()"
    command = [sys.executable, "-X", "importtime", "-c", script, "compare", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--first-seed" in done.stdout
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "mesa", "pandas"}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("(20,30)", [(20, 30)]),
        ("(1, 2), [3,4],{'a': 1, 'b': 2}", [(1, 2), [3, 4], {"a": 1, "b": 2}]),
        ("'a,b',O'Neil,D'Arcy", ["a,b", "O'Neil", "D'Arcy"]),
        ("0,10,100,0.05", [0, 10, 100, 0.05]),
    ],
)
def test_set_splits_only_between_values(text, values):
    assert cli._parse_settings([f"x={text}"]) == {"x": values}


@pytest.mark.parametrize("text", ["10,000", "1,000,000", "5,1,050.5", "0,05", "(20,30"])
def test_set_refuses_what_is_ambiguous(text, invoke):
    result = invoke(f"compare pursuit --set size={text}")
    assert (result.exit_code, f"--set size={text}" in result.stderr) == (2, True)
