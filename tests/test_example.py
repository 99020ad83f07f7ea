import runpy
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread

from odograph.behaviour.plots import FIGURES

EXAMPLE = Path(__file__).parents[1] / "examples" / "both_papers.py"


def test_the_example_draws_both_papers_figures(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), str(tmp_path)])
    runpy.run_path(str(EXAMPLE), run_name="__main__")

    assert "later_trips" in capsys.readouterr().out
    assert len(list(tmp_path.glob("behaviour-*.png"))) == len(FIGURES)
    assert sorted(path.stem.split("-")[1] for path in tmp_path.glob("driver-*")) == list("3567")
    for path in tmp_path.glob("*.png"):
        pixels = imread(path)[..., :3]
        assert (pixels.max(axis=2) - pixels.min(axis=2) > 0.1).mean() > 0.002, f"{path} is blank"


def test_the_example_says_what_is_wrong_with_a_file(tmp_path, monkeypatch):
    traces = tmp_path / "local.csv"
    traces.write_text("vehicle_id;time;lat;lon\nv;2024-05-06 08:00:00;60;25\n")
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), str(tmp_path), str(traces)])
    with pytest.raises(SystemExit, match="timezone"):
        runpy.run_path(str(EXAMPLE), run_name="__main__")
