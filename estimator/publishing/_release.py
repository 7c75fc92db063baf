"""Drawing a release. Only the ledger's caller may use this: nothing here charges a budget."""

import json

from estimator.output.rows import to_csv
from estimator.publishing._model import CLIP, Examples, noise_for, train
from estimator.publishing._noise import opendp
from estimator.publishing._tables import NoisyTable, estimate
from estimator.publishing.forecast import Forecast, low_signal_to_noise, shortfalls
from estimator.publishing.note import model_card, public_note
from estimator.publishing.plan import Plan
from estimator.publishing.records import ReadOptions, Records, RecordSource


def draw(
    plan: Plan, source: RecordSource, reading: ReadOptions
) -> tuple[dict[str, str], list[str], list[str]]:
    """The text of each file by name, public cautions, and remarks for the holder alone."""
    opendp()  # Its absence is told before a long read.
    records, files, cautions = Records(plan, source, **reading), {}, []
    designs = Forecast(plan).chosen
    for design in designs:
        table = NoisyTable.of(design, estimate(design, records.counts(design.table)))
        header = table.header
        rows = [dict(zip(header, row, strict=True)) for row in table.rows()]
        files[f"{design.table.name}.csv"] = to_csv(rows, header)
        cautions += low_signal_to_noise(design, table.unbiased, "noisy counts") + shortfalls(design)
    if model := plan.model:
        noise = noise_for(plan, model)
        fit = train(Examples.of(records, model), noise, model.steps)
        files["model.json"] = json.dumps(fit.described(plan, model), indent=2) + "\n"
        files["model-card.md"] = model_card(
            plan, model, noise.scale / CLIP / plan.entry.max_records
        )
    files["release-plan.toml"] = plan.text
    files["note.md"] = public_note(plan, designs, cautions)
    return files, cautions, records.remarks
