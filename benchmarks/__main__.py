"""Runs every benchmark, one after another, or just those that are named."""

import subprocess
import sys
from pathlib import Path

names = sys.argv[1:] or [
    path.stem
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    if '__name__ == "__main__"' in path.read_text(encoding="utf-8")
]
for name in names:
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
