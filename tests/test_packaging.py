import os
import subprocess
import sys

from tests.support import ROOT

PACKAGES = ("client", "estimator", "collector")


def files(root):
    found = (path for package in PACKAGES for path in (root / package).rglob("*.*"))
    return {path.relative_to(root) for path in found if "__pycache__" not in path.parts}


def test_an_installed_copy_is_whole_and_runs_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    pip = [
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
    ]
    subprocess.run([sys.executable, *pip, site, ROOT], check=True, capture_output=True)
    assert files(site) == files(ROOT)
    script = "import collector; print(collector.__file__, collector.create_app('a.db').name)"
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}
    assert subprocess.check_output([sys.executable, "-c", script], **outside).startswith(str(site))
    assert "0." in subprocess.check_output([site / "bin" / "twocoin", "--version"], **outside)
