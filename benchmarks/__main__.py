"""Run `main()` of each `bench_NAME.py`, or of the NAMEs given, then list every target."""

import sys
import time
from pathlib import Path

from benchmarks import harness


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
    names = sys.argv[1:] or known
    if unknown := set(names) - set(known):
        sys.exit(f"No benchmark named {', '.join(unknown)}. Choose from: {', '.join(known)}.")
    if not harness.DATA.is_dir():
        sys.exit(f"No data in {harness.DATA}. Set ODOGRAPH_SHARED; see docs/benchmarks.md.")
    if harness.SCALE != 1:
        harness.say(f"Days are {harness.SCALE:g} of their full size, which the targets assume.")
    sys.exit(0 if summarise(run(names)) else 1)


if __name__ == "__main__":
    main()
