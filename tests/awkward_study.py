"""A collected study with every kind of column, and with names and wording that files dislike."""

import numpy as np

from client import parse_survey
from collector import Store
from tests.fieldwork import collect

VILLAGES = [f"v{number}" for number in range(12)]
LONG = "Как часто за последний год " * 12
SOURCE = """
id = "{id}"
title = "Жизнь на работе"
completion_code = "PAYME"
{top}

[groups]
village = {villages}
by = ["=north", "São Paulo", "NA"]

{plan}

[[questions]]
id = "stole"
text = "Have you stolen at work?"

[[questions]]
id = "drinks"
type = "choice"
text = "{long}вы пили?"
options = [{{ id = "never", text = "Never" }}, {{ id = "=often", text = "=1+1 {long}" }}, "007"]
optional = true

[[questions]]
id = "used-drugs"
type = "checklist"
text = "Which have you used?"
options = [{{ id = "é", text = "Ecstasy" }}, "e", "E"]

[[questions]]
id = "2nd"
type = "scale"
text = "How safe do you feel?"
min = 0
max = 3
labels = {{ 0 = "Not at all", 3 = "Very" }}
optional = true
direct = true

[[questions]]
id = "tools"
type = "checklist"
text = "Which do you use?"
options = ["saw", "axe"]
optional = true
direct = true

[[questions]]
id = "hours"
type = "number"
text = "How many hours of overtime?"
min = 0
max = 2
step = 0.5
direct = true
show_if = {{ 2nd = ["0", "1"] }}
"""


def collected(path, plan="", id="work", top="", n=360):
    """A store with this study. Its responses are drawn cell by cell, and differ by village."""
    file = parse_survey(SOURCE.format(id=id, top=top, plan=plan, villages=VILLAGES, long=LONG))
    store, survey, random = Store(path, create=True), file.survey, np.random.default_rng(n)
    store.surveys.save(file)
    for place, village in enumerate(VILLAGES):
        size = n // 12 + place - 5
        marks = {}
        for question in survey.reported:
            cells = len(question.cells)
            if question.exclusive:
                marks[question.id] = np.eye(cells, dtype=bool)[random.integers(cells, size=size)]
            else:
                marks[question.id] = random.random((size, cells)) < 0.25 + place / 40
        marks["tools"][:, :2] &= ~marks["tools"][:, 2:]
        asked = marks["2nd"][:, :2].any(axis=1)
        marks["hours"] = np.eye(6, dtype=bool)[np.where(asked, random.integers(5, size=size), 5)]
        rows = np.hstack([marks[id] for id in survey.columns])
        collect(store, id, rows, village=village, by=survey.groups["by"][place % 3])
    return store
