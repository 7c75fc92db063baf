"""Installs the programs that the tests drive, where they are missing.

Name the packages as arguments. They come from Debian, or from conda-forge if Debian has none.
Outside CI, tests skip what stays missing.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

# The names that each package's program goes by.
PROGRAMS = {
    "chromium": ["chromium", "chromium-browser", "google-chrome"],
    "firefox-esr": ["firefox-esr", "firefox"],
    "geckodriver": ["geckodriver"],
    "webkit2gtk-driver": ["WebKitWebDriver"],
    "xvfb": ["Xvfb"],
    "postgresql": ["initdb"],
    "nginx": ["nginx"],
    "npm": ["npm"],
    "wrk": ["wrk"],
    "pebble": ["pebble"],
    "wine": ["wine"],
    "gcc-mingw-w64-x86-64-win32": ["x86_64-w64-mingw32-gcc"],
    "r-base": ["Rscript"],
    "micromamba": ["micromamba"],
}
CONDA_PACKAGES = {"geckodriver", "r-base"}
# What a package is of no use to the tests without.
COMPANIONS = {"wine": ["wine64"], "r-base": ["r-haven", "r-readxl", "r-survey"]}
CONDA_PREFIX = Path(__file__).resolve().parent.parent / ".venv" / "conda-forge"


def find(package):
    folders = [*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    path = os.pathsep.join([*folders, str(CONDA_PREFIX / "bin"), os.environ["PATH"], "/usr/sbin"])
    return next(filter(None, (shutil.which(name, path=path) for name in PROGRAMS[package])), None)


def install_from_debian(packages):
    if not packages or not shutil.which("apt-get"):
        return
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if sudo and not shutil.which("sudo"):
        return
    print("Installing system packages:", *packages, flush=True)
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=False)
    for package in packages:
        install = [*apt, "install", "-y", "--no-install-recommends"]
        subprocess.run([*install, package, *COMPANIONS.get(package, [])], check=False)


def install_from_conda(packages):
    if not packages:
        return
    if not shutil.which("micromamba"):
        print("micromamba is not on PATH. It is needed to install from conda-forge:", *packages)
        return
    print("Installing from conda-forge:", *packages, flush=True)
    names = [name for package in packages for name in [package, *COMPANIONS.get(package, [])]]
    verb = "install" if (CONDA_PREFIX / "conda-meta").exists() else "create"
    install = ["micromamba", verb, "--yes", "--quiet", "--prefix", CONDA_PREFIX]
    subprocess.run([*install, "--override-channels", "-c", "conda-forge", *names], check=False)


def main(wanted):
    missing = [package for package in wanted if not find(package)]
    install_from_debian([package for package in missing if package not in CONDA_PACKAGES])
    install_from_conda([package for package in missing if package in CONDA_PACKAGES])
    for package in wanted:
        if find(package):
            continue
        if package == "chromium":
            subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
        else:
            print(f"Could not install {package}. Install it with your package manager.")


if __name__ == "__main__":
    main(sys.argv[1:])
