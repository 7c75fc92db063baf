"""Real Windows builds of Python and of every wheel, run by Wine. They are kept in `.venv`."""

import os
import shutil
import subprocess
import sys

from tests.support import ROOT, program

FOLDER = ROOT / ".venv" / "windows"

# granian calls this function, which Wine 8 lacks.
_PROCESS_PRNG = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return SystemFunction036(data, size);
}
"""


class Windows:
    """Making one installs this checkout, and whatever else is missing."""

    def __init__(self):
        self.python = [program("wine"), str(FOLDER / "python" / "python.exe")]
        self.environment = os.environ | {
            "WINEPREFIX": str(FOLDER / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "ucrtbase=n,b",  # NumPy needs conda-forge's own.
        }
        self.environment.pop("PYTHONPATH", None)
        if not (FOLDER / "ready").exists():
            self._set_up()
            (FOLDER / "ready").touch()
        twocoin = "--reinstall-package", "twocoin", f"{ROOT}[postgres]"
        self._install(*twocoin, "pytest", "hypothesis")

    def _install(self, *wanted):
        install = [sys.executable, "-m", "uv", "pip", "install", "--quiet"]
        install += ["--python-platform", "windows", "--python-version", "3.11"]
        install += ["--target", FOLDER / "python" / "Lib" / "site-packages"]
        subprocess.run([*install, *wanted], check=True)

    def _set_up(self):
        shutil.rmtree(FOLDER, ignore_errors=True)
        create = [program("micromamba"), "create", "--yes", "--quiet", "--platform", "win-64"]
        create += ["--prefix", FOLDER / "python", "--override-channels", "-c", "conda-forge"]
        subprocess.run([*create, "python=3.11"], check=True)
        version = ["reg", "add", r"HKCU\Software\Wine", "/v", "Version", "/d", "win10", "/f"]
        subprocess.run([self.python[0], *version], env=self.environment, check=True)
        library = FOLDER / "prefix" / "drive_c" / "windows" / "system32" / "bcryptprimitives.dll"
        build = [program("gcc-mingw-w64-x86-64-win32"), "-shared", "-xc", "-", "-ladvapi32"]
        subprocess.run([*build, "-o", library], input=_PROCESS_PRNG.encode(), check=True)
        self._build_from_source("rjsmin", "rcssmin")

    def _build_from_source(self, *names):
        """These have no Windows wheels. Windows' own pip builds them, with no compiler at hand."""
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.run([*download, "--no-binary", ":all:", "--dest", FOLDER, *names], check=True)
        sources = [path.name for path in FOLDER.glob("*.tar.gz")]
        self._install("pip", "setuptools")
        self.run("-m", "pip", "install", "--no-index", "--no-build-isolation", *sources, cwd=FOLDER)

    def start(self, *arguments, cwd):
        """A Python process. Under Wine its output must be a pipe."""
        return subprocess.Popen(
            [*self.python, *map(str, arguments)],
            cwd=cwd,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )

    def run(self, *arguments, cwd, status=0):
        with self.start(*arguments, cwd=cwd) as process:
            printed = process.stdout.read()
        assert process.returncode == status, printed
        return printed
