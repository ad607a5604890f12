import io

import pandas as pd

from mesa_layered import compare
from mesa_layered.pursuit import PursuitModel
from mesa_layered.ui import compare_page


def runs_of(comparing):
    return pd.read_csv(io.StringIO(comparing.do("runs").page.download["text"]))


def test_a_paused_comparison_goes_on_to_the_rows_of_compare(comparing, monkeypatch):
    page = comparing.set(policies=["auction", "layered-ga"], seeds=6).page
    with monkeypatch.context() as patch:
        patch.setattr(compare_page, "Progress", lambda text, share: page.obey({"do": "pause"}))
        comparing.do("run")
    assert not page.result
    expected = compare(
        PursuitModel,
        ["auction", "layered-ga"],
        seeds=6,
        settings={"generations": 2},
        progress=False,
    ).runs
    columns = ["policy", "seed", "energy", "test_cycles"]
    pd.testing.assert_frame_equal(runs_of(comparing.do("run"))[columns], expected[columns])
    assert "Verdict" in comparing.do("report").page.download["text"]


def test_edited_rules_can_be_compared_and_a_refusal_keeps_the_report(comparing, rescue):
    rescue.do("rules", texts={"priority": "if max_danger is none then priority is high"})
    comparing.set(world="rescue", policies=["neuro-fuzzy", "neuro-fuzzy-edited"]).do("run")
    original, edited = runs_of(comparing).groupby("policy")["score"].mean()
    assert original != edited
    report = comparing.page.result
    assert "--policies neuro-fuzzy,rescue-neuro-fuzzy-edited.json --seeds 2" in report
    assert "Press Run" not in comparing.page.caption
    assert "Tick at least one" in comparing.set(policies=[]).do("run").page.message
    assert "Raise size" in comparing.set(world="pursuit", size=3).do("run").page.message
    assert comparing.page.result == report
    assert "of other settings" in comparing.page.caption
