"""Random operations with a hundred kills, and a full disk, against clean imports."""

import os
import subprocess
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.harness import say, table, target
from tests.service import history, town
from tests.service.facts import all_fixes, as_sent
from tests.service.harness import Api
from tests.service.topology import apart, wait_until_ready

DISK = "400m"
FULL_S = 30


def main():
    full_disk()
    done, checks, problems = history.run(operations=300, kills=100, check_every=15, seed=1)
    table("Operations, cancels and kills", ("What", "Times"), sorted(done.items()))
    say("\n".join(problems))
    target(f"in {checks} checks, differences from a clean import", len(problems), at_most=0)


def full_disk():
    """The database's disk, a small one in memory, fills while uploads are under way."""
    if os.geteuid() != 0:
        say("The full disk needs root, to mount a small one.")
        return
    parts = [as_sent(part) for _, part in all_fixes().groupby(["day", "vehicle_id"])]
    with tempfile.TemporaryDirectory() as disk:
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK}", "tmpfs", disk], check=True)
        try:
            with (
                apart(data_dir=Path(disk, "data")) as server,
                Api(server, transport=history.Retrying()) as fleet,
                Api(server) as impatient,
            ):
                fleet.upload(town.ROADS, "/v1/networks")
                jobs = [fleet.post_file(part).json() for part in parts]
                subprocess.run(["cp", "/dev/zero", f"{disk}/filler"], capture_output=True)
                refusal = impatient.post_file(as_sent(all_fixes())).status_code
                time.sleep(FULL_S)
                freed = datetime.now(UTC)
                Path(disk, "filler").unlink()
                wait_until_ready(server)
                town.settle(fleet)
                jobs, shaken = [fleet.ended(job) for job in jobs], town.verdicts(fleet)
        finally:
            subprocess.run(["umount", disk], check=True)
    waited = sum(datetime.fromisoformat(job["finished_at"]) > freed for job in jobs)
    say(f"Disk full for {FULL_S} s: an upload got {refusal}, and {waited} jobs waited")
    failed = sum(job["state"] != "succeeded" for job in jobs)
    target(f"full disk: of {len(jobs)} acknowledged uploads, those that failed", failed, at_most=0)
    with apart() as server, Api(server) as fleet:
        fleet.upload(town.ROADS, "/v1/networks")
        fleet.upload(as_sent(all_fixes()))
        town.settle(fleet)
        differing = town.differences(shaken, town.verdicts(fleet))
    say("\n".join(differing))
    target("full disk: differences from a clean import", len(differing), at_most=0)
