"""A hundred kills, and a full disk, against calm runs."""

import os
import subprocess
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.harness import say, table, target
from tests.service import faults, town
from tests.service.harness import Api
from tests.service.topology import apart, wait_until_ready

DISK = "400m"
FULL_S = 30


def main():
    full_disk()
    killed, jobs, shaken, calm = faults.run(kills=100, seed=1)
    table("Kills", ("Process", "Times"), killed.items())
    compare("kills", jobs, shaken, calm)


def compare(fault, jobs, shaken, calm):
    failed = sum(job["state"] != "succeeded" for job in jobs)
    target(f"{fault}: of {len(jobs)} acknowledged uploads, those that failed", failed, at_most=0)
    keys = shaken["trips"].keys() | calm["trips"].keys()
    differing = sum(shaken["trips"].get(key) != calm["trips"].get(key) for key in keys)
    differing += sum(shaken[name] != calm[name] for name in calm if name != "trips")
    target(
        f"{fault}: of {len(keys):,} trips and the lists, those that differ", differing, at_most=0
    )


def full_disk():
    """The database's disk, a small one in memory, fills while uploads are under way."""
    if os.geteuid() != 0:
        say("The full disk needs root, to mount a small one.")
        return
    with tempfile.TemporaryDirectory() as disk:
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK}", "tmpfs", disk], check=True)
        try:
            with apart(data_dir=Path(disk, "data")) as server, Api(server) as fleet:
                faults.begin(fleet)
                jobs = [fleet.post_file(faults.part(number)).json() for number in range(16)]
                subprocess.run(["cp", "/dev/zero", f"{disk}/filler"], capture_output=True)
                refusal = fleet.post_file(town.driving()).status_code
                time.sleep(FULL_S)
                freed = datetime.now(UTC)
                Path(disk, "filler").unlink()
                wait_until_ready(server)
                jobs, shaken = faults.outcome(fleet, jobs)
        finally:
            subprocess.run(["umount", disk], check=True)
    waited = sum(datetime.fromisoformat(job["finished_at"]) > freed for job in jobs)
    say(f"Disk full for {FULL_S} s: an upload got {refusal}, and {waited} jobs waited")
    compare("full disk", jobs, shaken, faults.calm(len(jobs)))
