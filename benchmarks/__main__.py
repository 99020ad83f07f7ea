"""Run `main()` of each `bench_NAME.py`, or of the NAMEs given, then list every target."""

import sys
import time
from pathlib import Path

from benchmarks import harness

NEED_NO_DATA = ("faults", "history", "interfaces", "roads", "service", "year")
ONLY_BY_NAME = ("year",)
NO_DATA = (
    f"There is no data in {harness.DATA}. Simulated driving in central Helsinki stands in wherever "
    "Porto or Baltimore is named, so the figures are not those of the manual."
)


def run(names):
    """Run each benchmark in a process of its own. Gives those that failed."""
    failed = []
    for name in names:
        harness.console.rule(name)
        began = time.perf_counter()
        verdicts, finished = harness.in_new_process(harness.run_benchmark, name)
        harness.verdicts += verdicts
        failed += [] if finished else [name]
        harness.say(f"{name} took {time.perf_counter() - began:.0f} s.")
    return failed


def summarise(failed):
    """Print the targets, the missed ones last. Gives whether all is well."""
    harness.console.rule("All targets")
    for verdict in sorted(harness.verdicts, key=lambda verdict: not verdict.met):
        harness.say(verdict.line)
    for name in failed:
        harness.say(f"FAILED {name}: it stopped early, so some of its targets are not listed")
    met = sum(verdict.met for verdict in harness.verdicts)
    harness.say(f"{met} of {len(harness.verdicts)} targets were met.")
    return met == len(harness.verdicts) and not failed


def main():
    files = Path(__file__).parent.glob("bench_*.py")
    known = sorted(path.stem.removeprefix("bench_") for path in files)
    names = sys.argv[1:] or [name for name in known if name not in ONLY_BY_NAME]
    if unknown := set(names) - set(known):
        sys.exit(f"No benchmark named {', '.join(unknown)}. Choose from: {', '.join(known)}.")
    skipped = [] if harness.HAS_DATA else [name for name in names if name not in NEED_NO_DATA]
    if harness.SCALE != 1:
        harness.say(f"Days are {harness.SCALE:g} of their full size, which the targets assume.")
    if not harness.HAS_DATA:
        harness.say(NO_DATA)
    well = summarise(run([name for name in names if name not in skipped]))
    if skipped:
        harness.say(f"Skipped for want of data: {', '.join(skipped)}. See docs/benchmarks.md.")
    sys.exit(0 if well and skipped != names else 1)


if __name__ == "__main__":
    main()
