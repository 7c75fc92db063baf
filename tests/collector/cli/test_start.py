"""What a command loads before it can answer."""

import subprocess
import sys

from client import parse_survey
from collector.store import Store
from tests.support import ROOT, YES_NO

_RESULTS = """
import sys
from collector.cli import main
main(["results", "campus", "--db", sys.argv[1]], standalone_mode=False)
assert "sqlite_utils" in sys.modules and "pandas" not in sys.modules
import pandas
"""


def test_results_leave_pandas_unloaded_and_still_importable(tmp_path):
    with Store(db := tmp_path / "twocoin.db", create=True) as store:
        store.surveys.save(parse_survey(YES_NO))
    done = subprocess.run([sys.executable, "-c", _RESULTS, db], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "cheated" in done.stdout


def test_a_check_loads_none_of_the_analyses():
    command = ["survey", "check", str(ROOT / "examples" / "campus.toml")]
    code = f"import sys; from collector.cli import main; main({command}, standalone_mode=False); "
    code += "assert not {'estimator.analysis', 'scipy.sparse', 'pandas'} & set(sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
