"""What a command loads, and what it says while it compiles."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from app.cli import commands
from odograph.roads import read_ways
from odograph.simulation import simulate_drives
from tests.roads.extracts import pbf, town, xml

ROOT = Path(__file__).parents[2]
SCIENCE = {"numpy", "pandas", "pyarrow", "numba", "scipy", "shapely"}
SERVICE = {"sqlalchemy", "psycopg", "alembic", "celery", "redis", "fastapi", "uvicorn"}
MODELS = {"sklearn", "statsmodels", "matplotlib", "osmnx", "networkx"}
NAMES = [command.callback.__name__ for command in commands.registered_commands]
GROUPS = [group.name for group in commands.registered_groups]


def python(*arguments, **variables):
    env = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, text=True)


def loaded_by(*words, **variables):
    """The command's output, and the top-level packages that it imported."""
    run = python("-X", "importtime", "-m", "app.cli", *words, **variables)
    lines = (line for line in run.stderr.splitlines() if line.startswith("import time:"))
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "typer" in packages
    return run.stdout + run.stderr, packages


@pytest.mark.parametrize("command", ["", *NAMES, *GROUPS])
def test_help_loads_only_what_prints_it(command):
    output, packages = loaded_by(*command.split(), "--help")
    assert "Usage" in output
    others = {"httpx", "pydantic_settings", "platformdirs", "filelock", "workers"}
    assert not packages & (SCIENCE | SERVICE | MODELS | others)


def test_upload_loads_only_a_client(tmp_path):
    (file := tmp_path / "traces.csv").touch()
    output, packages = loaded_by("upload", file, XDG_STATE_HOME=str(tmp_path), ODOGRAPH_URL="")
    assert "No server found" in output
    assert not packages & (SCIENCE | SERVICE | MODELS)


def test_match_loads_nothing_of_the_service(tmp_path):
    extract, traces = pbf(xml(*town()), tmp_path / "town.pbf"), tmp_path / "traces.csv"
    fixes = simulate_drives(read_ways(extract), 1, distance_m=800).trajectories.frame()
    fixes[["time", "lat", "lon"]].to_csv(traces, index=False)
    out = tmp_path / "fixes.csv"
    output, packages = loaded_by("match", extract, traces, "--table=fixes", "--out", out)
    assert "Wrote the fixes" in output
    assert not packages & (SERVICE | MODELS)


def test_compiling_is_announced_and_loading_is_not(tmp_path):
    script = (
        "from app.cli import kernels; from odograph import geo\n"
        "with kernels.announced(): geo.distance_m(0.0, 0.0, 1.0, 1.0)"
    )
    first, second = (python("-c", script, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert "Compiling kernels" in first.stderr
    assert (second.returncode, second.stderr) == (0, "")


def test_a_folder_that_cannot_be_made_is_one_line_and_no_traceback(tmp_path):
    (tmp_path / "file").touch()
    run = python("-m", "app.cli", "serve", "--port=0", "--data-dir", tmp_path / "file/data")
    assert run.returncode == 1
    assert "file/data" in run.stderr
    assert "Traceback" not in run.stderr
