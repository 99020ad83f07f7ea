"""Run a command, and print its seconds and peak MB: `stopwatch.py COMMAND...`.

A child inherits its parent's peak memory, so the parent has to be as small as this.
"""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    began = time.perf_counter()
    run = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
    peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(time.perf_counter() - began, peak_mb)
    sys.exit(run.returncode)
