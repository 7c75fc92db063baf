"""A rehearsal with 5,000 people, from the command's start to its printed results."""

import os
import statistics
import subprocess
import time

from tests.support import ROOT, TWOCOIN


def measure() -> tuple[float, float]:
    """Seconds by the clock, and of CPU time in all its processes."""
    command = [*TWOCOIN, "demo", "examples/integrity.toml", "--n", "5000"]
    before, start = os.times(), time.perf_counter()
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    after = os.times()
    used = after.children_user + after.children_system
    return time.perf_counter() - start, used - before.children_user - before.children_system


if __name__ == "__main__":
    wall, cpu = map(statistics.median, zip(*(measure() for _ in range(3)), strict=True))
    print(f"demo --n 5000: {wall:.1f} s, with {cpu:.1f} s of CPU time. The goal is 3 s.")
