"""Installs the programs that the tests drive, from the system's packages where they are missing.

Name the packages as arguments. Outside CI, tests skip what stays missing.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

# The names that each Debian package's program goes by.
PROGRAMS = {
    "chromium": ["chromium", "chromium-browser", "google-chrome"],
    "postgresql": ["initdb"],
    "nginx": ["nginx"],
    "npm": ["npm"],
    "wrk": ["wrk"],
}


def find(package):
    folders = [*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    path = os.pathsep.join([*folders, os.environ["PATH"], "/usr/sbin"])
    return next(filter(None, (shutil.which(name, path=path) for name in PROGRAMS[package])), None)


def install(packages):
    if not shutil.which("apt-get"):
        return
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if sudo and not shutil.which("sudo"):
        return
    print("Installing system packages:", *packages, flush=True)
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=False)
    for package in packages:
        subprocess.run([*apt, "install", "-y", "--no-install-recommends", package], check=False)


def main(wanted):
    if missing := [package for package in wanted if not find(package)]:
        install(missing)
    for package in wanted:
        if find(package):
            continue
        if package == "chromium":
            subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
        else:
            print(f"Could not install {package}. Install it with your package manager.")


if __name__ == "__main__":
    main(sys.argv[1:])
