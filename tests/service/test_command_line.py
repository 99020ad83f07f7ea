import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from app.embedded.tether import GETTING_GOING_S
from tests.cutting.drives import itinerary
from tests.service.harness import ODOGRAPH, Api, serving


def odograph(server, *arguments, **variables):
    command = [*ODOGRAPH, *map(str, arguments)]
    return subprocess.run(command, env=server.env | variables, capture_output=True, text=True)


def processes_of(server):
    """All that run with the server's own state folder in their environment or its data folder."""
    marks = (server.env["XDG_STATE_HOME"].encode(), bytes(server.data_dir))
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            seen = (process / "environ").read_bytes() + (process / "cmdline").read_bytes()
        except OSError:
            continue
        if any(mark in seen for mark in marks):
            found.add(int(process.name))
    return found - {os.getpid()}


@pytest.fixture
def traces(tmp_path):
    itinerary((600, 12), trip_id="t").to_csv(tmp_path / "traces.csv", index=False)
    return tmp_path / "traces.csv"


def test_upload_prints_a_summary_and_a_bad_file_does_not_stop_the_next(fleet, traces, tmp_path):
    (tmp_path / "notes.csv").write_text("colour,size\nred,4\n")
    to_fleet = {"ODOGRAPH_URL": fleet.server.url, "ODOGRAPH_API_KEY": fleet.key}
    preview = odograph(fleet.server, "upload", traces, "--dry-run", **to_fleet)
    assert "Nothing was stored" in preview.stdout
    assert fleet.items("/v1/uploads") == []
    run = odograph(fleet.server, "upload", tmp_path / "notes.csv", traces, **to_fleet)
    assert run.returncode == 1
    assert "notes.csv:" in run.stderr
    assert "121 rows: 121 accepted" in run.stdout
    assert "--fetch-roads" in run.stdout


@pytest.mark.parametrize("role", ["api", "worker"])
def test_a_role_without_its_servers_says_what_to_set(service, role):
    assert "ODOGRAPH_DATABASE_URL" in odograph(service, role).stderr


def test_a_data_folder_is_served_once_at_a_time(service):
    second = odograph(service, "serve", "--port=0", f"--data-dir={service.data_dir}")
    assert "Another odograph is using" in second.stderr


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="finds processes through /proc")
def test_serve_leaves_no_process_however_it_ends_and_keeps_its_data(traces):
    with serving(workers=1) as first:
        ready_s = time.monotonic()
        assert odograph(first, "upload", traces).returncode == 0  # finds the server by itself
        assert len(processes_of(first)) >= 6
        time.sleep(max(ready_s + GETTING_GOING_S - time.monotonic(), 0))
        tethers = psutil.Process(first.process.pid).children()
        (forked,) = (tether for tether in tethers if "serve" in tether.cmdline())
        forked.children()[0].kill()  # the workers' parent, which is started again
        with Api(first) as api:
            assert api.upload(traces)["duplicates"] == 121
        first.process.send_signal(signal.SIGKILL)
        deadline = time.monotonic() + 30
        while processes_of(first) and time.monotonic() < deadline:
            time.sleep(0.1)
        assert processes_of(first) == set()

        with serving(first.data_dir, workers=1) as second, Api(second) as api:
            assert second.key == first.key
            assert [trip["trip_id"] for trip in api.items("/v1/trajectories")] == ["t"]
            second.process.send_signal(signal.SIGINT)
            assert second.process.wait(30) == 0
            assert processes_of(second) == set()
