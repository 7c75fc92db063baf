"""Plans of releases, for the tests of publishing."""

from tests.support import ROOT

CLINIC = (ROOT / "examples" / "clinic" / "plan.toml").read_text(encoding="utf-8")
HEAD = 'name = "first"\nbudget = "patients"\nepsilon = 1\nperson = "id"\n'
BY_SEX = f"""{HEAD}
columns.sex.categories = ["f", "m"]

[[tables]]
name = "by_sex"
columns = ["sex"]
"""


def cumulative(bins):
    return f"""{HEAD}
columns.x.bins = {{ start = 0, width = 1, count = {bins} }}

[[tables]]
name = "rising"
columns = ["x"]
cumulative = ["x"]
"""


def model(features, bounds="min = -4, max = 4"):
    columns = "".join(f"columns.{name} = {{ {bounds} }}\n" for name in features)
    return f"""{HEAD}delta = 1e-6
columns.y.categories = [0, 1]
{columns}
[model]
outcome = "y"
positive = 1
features = {list(features)}
"""
