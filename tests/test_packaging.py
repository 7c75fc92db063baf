import ast
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import twocoin
from collector.web.dashboard.builder.presets import EXAMPLES
from tests.support import ROOT

PACKAGES = ("twocoin", "client", "estimator", "collector")


def files(root):
    found = (path for package in PACKAGES for path in (root / package).rglob("*.*"))
    return {path.relative_to(root) for path in found if "__pycache__" not in path.parts}


def python(*arguments, folder, path=ROOT):
    environment = os.environ | {"PYTHONPATH": str(path)}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, text=True, capture_output=True)


def test_an_installed_copy_is_whole_and_runs_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    installed = python("-m", "pip", "install", *offline, "--target", site, ROOT, folder=tmp_path)
    assert installed.returncode == 0, installed.stderr
    examples = {Path("collector", "examples", f"{name}.toml") for name in EXAMPLES}
    assert files(site) == files(ROOT) | examples
    script = "import twocoin; print(twocoin.__file__, twocoin.create_app('a.db').name)"
    assert python("-c", script, folder=tmp_path, path=site).stdout.startswith(str(site))
    assert "0." in python(site / "bin" / "twocoin", "--version", folder=tmp_path, path=site).stdout


def test_one_import_gives_every_public_name():
    for package in ("client", "estimator", "estimator.publishing", "collector"):
        module = import_module(package)
        for name in module.__all__:
            assert getattr(twocoin, name) is getattr(module, name)
    assert {"audit", "findings", "publish", "Coins"} <= set(dir(twocoin))
    assert all(callable(getattr(twocoin, name)) for name in dir(twocoin))
    assert not hasattr(twocoin, "estimat")


def test_type_checkers_are_told_of_the_same_names():
    typed = set()
    for line in ast.parse((ROOT / "twocoin" / "__init__.pyi").read_text()).body:
        for name in line.names:
            typed |= set(import_module(line.module).__all__) if name.name == "*" else {name.asname}
    assert typed == set(dir(twocoin))


def test_the_import_loads_nothing_until_it_is_used(tmp_path):
    script = "import sys, twocoin; print({'numpy', 'flask', 'msgspec'} & set(sys.modules))"
    assert python("-c", script, folder=tmp_path).stdout == "set()\n"


@pytest.mark.parametrize("name", ["client", "estimator", "collector"])
def test_a_users_file_that_hides_a_package_is_named_and_not_run(tmp_path, name):
    (tmp_path / f"{name}.py").write_text("print('it ran')")
    (tmp_path / "analysis.py").write_text("import twocoin")
    ran = python("analysis.py", folder=tmp_path)
    assert f"{tmp_path / name}.py hides twocoin's own package {name!r}" in ran.stderr
    assert not ran.stdout


@pytest.mark.parametrize("command", ["anonymity", "publish"])
def test_a_command_without_intervals_starts_without_scipy(tmp_path, command):
    script = f"import sys, collector.cli.{command}; print('scipy' in sys.modules)"
    assert python("-c", script, folder=tmp_path).stdout == "False\n"


def test_make_refuses_an_old_python_and_leaves_no_venv(tmp_path):
    old = tmp_path / "old-python"
    pretend = "import sys; sys.version_info = (3, 9, 6); exec(sys.argv[1])"
    old.write_text(f'#!/bin/sh\nexec {sys.executable} -c "{pretend}" "${{2:-print(3.9)}}"\n')
    old.chmod(0o755)
    (tmp_path / "pyproject.toml").touch()
    command = ["make", "-f", ROOT / "Makefile", "demo", f"PYTHON={old}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, (tmp_path / ".venv").exists()) == (2, False)
    assert "needs Python 3.11 or later" in done.stdout
