"""The manual's examples run as written.

A page's `sh` blocks run in one shell, against a real service. A `text` block shows what the block
before it prints, where any number may differ and `...` stands for whatever is left out.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from app.cli import sample
from tests.service.harness import ROOT

README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]
# The service fixture stands in for the blocks that install odograph and start it.
STARTS_SERVER = re.compile(r"^(make start|odograph serve)", re.MULTILINE)
PROGRESS_BAR = re.compile(r"^.* \d+% .*\d:\d\d:\d\d\n", re.MULTILINE)
END_OF_BLOCK = "--- end of block ---"
NUMBER = r"\d+(?:[.,]\d+)*"


def blocks(page):
    """The language and text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pattern_of(shown):
    """A regular expression for whole lines of output that read as `shown`."""

    def literal(text):
        return NUMBER.join(map(re.escape, re.split(NUMBER, text)))

    lines = [
        r"(?:.*\n)*?"
        if line.strip() == "..."
        else ".*".join(map(literal, line.split("..."))) + "\n"
        for line in shown.splitlines()
    ]
    return re.compile("^" + "".join(lines), re.MULTILINE)


def json_lines(output):
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


@pytest.fixture
def shell(service, tmp_path):
    """Runs a script as a user would: in an empty folder, with odograph installed."""
    if not (shutil.which("curl") and shutil.which("jq")) and not os.environ.get("CI"):
        pytest.skip("needs curl and jq")
    (programs := tmp_path / "bin").mkdir()
    launcher = programs / "odograph"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m app.cli "$@"')
    launcher.chmod(0o755)
    env = service.env | {
        "PATH": f"{programs}:{service.env['PATH']}",
        "ODOGRAPH_DATA_DIR": str(service.data_dir),
        "no_proxy": "127.0.0.1",
    }

    def run(script):
        command = ["bash", "-euo", "pipefail", "-c", f"exec 2>&1\n{script}"]
        ran = subprocess.run(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True)
        print(ran.stdout)
        assert ran.returncode == 0
        return PROGRESS_BAR.sub("", ran.stdout)

    return run


@pytest.fixture
def follow(shell, service):
    """Runs a page's shell blocks, checks the output that it shows, and returns all they printed."""

    def run(page):
        commands, shown = [], {}
        for language, text in blocks(page):
            if language == "sh" and not STARTS_SERVER.search(text):
                commands.append(text.replace("http://127.0.0.1:8000", service.url))
            elif language == "text":
                shown[len(commands) - 1] = text
        outputs = shell(f"echo {END_OF_BLOCK}\n".join(commands)).split(f"{END_OF_BLOCK}\n")
        for number, text in shown.items():
            assert pattern_of(text).search(outputs[number]), f"{commands[number]}{outputs[number]}"
        return "".join(outputs)

    return run


def test_the_readme_finds_a_simulated_aggressive_driver(follow):
    (worst,) = json_lines(follow(README))
    assert worst["driver_id"] in ("car-03", "car-08")
    assert worst["interval"][0] <= worst["score"] <= worst["interval"][1] < 80


def test_the_walkthrough_leads_from_an_export_to_a_reviewed_scorecard(follow, tmp_path):
    output = follow(DOCS / "walkthrough.md")
    assert output.count("accepted, 5 duplicates, 5 rejected") == 2
    assert "car-01  2024-05-06T05:" in output  # 08:41 in Helsinki

    replies = json_lines(output)
    ranking = [reply for reply in replies if "rank" in reply]
    parts = {reply["part"]: reply for reply in replies if "part" in reply}
    worst, reviewed = ranking[0], replies[-1]
    assert [card["rank"] for card in ranking] == [5, 4, 3, 1, 1, None]
    lost = sum(part["points_lost"] for part in parts.values())
    assert lost == pytest.approx(100 - worst["score"], abs=0.1)
    assert reviewed["score"] > worst["score"]
    assert reviewed["speeding_events"] == parts["speeding"]["events"] - 1
    assert len(pd.read_csv(tmp_path / "walkthrough/scorecards.csv")) == len(ranking)


def test_the_api_page_accounts_for_its_rows_and_probabilities(follow):
    upload, *replies = json_lines(follow(DOCS / "api.md"))
    assert upload["accepted"] == upload["rows"] > upload["slices"] > upload["trajectories"] > 0
    assert sum(reply.get("probability", 0) for reply in replies) == pytest.approx(1)
    assert 0 < replies[-1]["best"]["probability"] <= 1 - replies[-1]["elsewhere"] + 1e-6


def test_the_operating_page_makes_a_fleet_with_two_keys(follow):
    assert re.findall(r"\t(\w+)$", follow(DOCS / "operating.md"), re.MULTILINE) == [
        "admin",
        "ingest",
    ]


def test_the_library_page_runs(follow, tmp_path, monkeypatch):
    sample.sample(tmp_path, days=5)
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in blocks(DOCS / "library.md"):
        if language == "python":
            exec(compile(code, "library.md", "exec"), names)
    assert names["destinations"]["probability"].sum() == pytest.approx(1)
    assert names["speeds"]["median_kmh"].between(2, 80).all()
    assert (tmp_path / "speeds.html").read_text().count("LineString") >= len(names["speeds"]) > 50
    follow(DOCS / "library.md")
    assert len(pd.read_csv("fixes.csv")) == names["matched"].fixes.rows


def test_the_demo_prints_the_three_answers(shell, service):
    output = shell(f"ODOGRAPH_DATA_DIR={service.data_dir.parent} odograph demo")
    assert re.search(r"\d+ trajectories .* labelled slices", output)
    assert re.search(r"All \d+ slices: \d+ (standing|stop-and-go|changing speed|cruising)", output)
    assert re.search(r"60\.\d+, 24\.\d+ +\d+\.\d%", output)


def test_no_other_page_has_an_example_that_would_go_untested():
    tested = {"README.md", "walkthrough.md", "api.md", "operating.md", "library.md"}
    # The benchmarks take half an hour, on data that is not in the repository.
    for page in set(PAGES) - {DOCS / "benchmarks.md"}:
        languages = {language for language, _ in blocks(page)}
        assert "sh" not in languages or page.name in tested, page
        assert "python" not in languages or page.name == "library.md", page


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
