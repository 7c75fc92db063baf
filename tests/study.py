"""One study's noisy responses, drawn without twocoin's samplers, as a file and in a store."""

import numpy as np
import pandas as pd

from client import parse_survey
from collector.store import Store
from tests.fieldwork import collect, source_of

SOURCE = source_of(
    'groups = { site = ["north", "south"], year = ["first", "second"] }',
    id="study",
    cheated="epsilon = 1.5",
    stole="coins = { truth = 0.5, yes = 0.3 }",
    drinks='type = "choice"\noptions = ["never", "weekly", "daily"]\nepsilon = 1.5',
    lonely='type = "scale"\nmin = 1\nmax = 9\nepsilon = 1',
    used='type = "checklist"\noptions = ["a", "b", "c"]\nepsilon = 1.2\ntotal_epsilon = 2',
    missed='type = "number"\nmin = 0\nmax = 20\noptional = true\nepsilon = 2',
)
SURVEY = parse_survey(SOURCE).survey


def write(folder, n=900):
    """Leaves study.toml, study.csv and twocoin.db in the folder, and returns the table."""
    random = np.random.default_rng(7)
    table = {name: random.choice(labels, n) for name, labels in SURVEY.groups.items()}
    lean, blocks = 0.1 * (table["site"] == "north") + 0.1 * random.random(n), []
    for question in SURVEY.questions:
        cells, size = question.cells, getattr(SURVEY.part(question.id).mechanism, "size", 1)
        keys = random.random((n, len(cells)))
        if question.exclusive:
            keys += np.outer(lean, np.linspace(0, 1, len(cells)))
            marks = keys >= np.sort(keys)[:, [-size]]
        else:
            marks = keys < 0.33 + lean[:, None]
        blocks.append(marks)
        if question.exclusive and size == 1:
            table[question.id] = np.array(cells)[marks.argmax(axis=1)]
        else:
            names = [f"{question.id}.{cell}" for cell in cells] if len(cells) > 1 else [question.id]
            table |= dict(zip(names, np.where(marks, "yes", "no").T, strict=True))
    table |= {"age": random.integers(18, 60, n), "weight": random.integers(1, 5, n)}
    table = pd.DataFrame(table | {"class": random.integers(0, 30, n)})
    table.to_csv(folder / "study.csv", index=False)
    (folder / "study.toml").write_text(SOURCE)
    with Store(folder / "twocoin.db", create=True) as store:
        store.surveys.save(parse_survey(SOURCE))
        for (site, year), rows in table.groupby(["site", "year"]).indices.items():
            collect(store, "study", np.hstack(blocks)[rows], site=site, year=year)
    return table
