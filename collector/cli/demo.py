"""`twocoin demo`."""

import os
import secrets
import sys
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from importlib.resources import files
from pathlib import Path

import click
import numpy as np

from client.respondent import Respondent
from client.surveyfile.reading import SurveyFile, parse_survey
from collector.cli.common import emit, format_option, say
from collector.findings import findings
from collector.intake.hosting import Hosting
from collector.intake.links import survey_link
from collector.store import Store
from collector.web import server
from collector.web.dashboard import first_sign_in
from estimator.planning.population import assume, people


@click.command()
@click.option(
    "--n",
    type=click.IntRange(2, 100_000),
    default=1000,
    show_default=True,
    help="How many simulated people answer.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@format_option
def demo(n: int, port: int, form: str) -> None:
    """Run an example survey on a throwaway database, with simulated respondents.

    They answer through the real client and real HTTP. At a terminal the server then keeps running,
    for you to answer in a browser.
    """
    # A new id each time, because a browser remembers which surveys it has answered.
    source = files(__package__).joinpath("demo.toml").read_text("utf-8")
    file = parse_survey(f'id = "demo-{secrets.token_hex(3)}"\n{source}')
    address, port = server.claim("127.0.0.1", port)
    stay, shown = sys.stdin.isatty() and sys.stdout.isatty(), list[Future[None]]()

    def stop_unless_wanted(stop: server.Stop, showing: Future[None]) -> None:
        if showing.exception() or not stay:
            stop()

    with tempfile.TemporaryDirectory(prefix="twocoin-demo-") as folder:
        db = os.path.join(folder, "demo.db")
        with Store(db, create=True) as store, ThreadPoolExecutor(1) as stage:
            store.surveys.save(file)

            def start(stop: server.Stop) -> None:
                base = f"http://{address}:{port}"
                shown.append(stage.submit(_show, store, file, base, n, folder, form, stay))
                shown[0].add_done_callback(partial(stop_unless_wanted, stop))

            server.run(db, address, port, 1, Hosting(rate_limit=0), start)
    for showing in shown:
        showing.result()


def _show(
    store: Store, file: SurveyFile, base: str, n: int, folder: str, form: str, stay: bool
) -> None:
    survey = file.survey
    link = survey_link(base, survey.id)
    crowd = people(assume(file), n, np.random.default_rng())
    say(f"{n:,} simulated people are flipping their coins and sending only the noisy answers...")

    def answer(number: int) -> None:
        Respondent(link, memory=Path(folder, str(number))).answer(crowd[number])

    with ThreadPoolExecutor(8) as devices:
        list(devices.map(answer, range(n)))
    rows = [
        {key: row[key] for key in ("question", "option", "n")}
        | {"truth": sum(person[row["question"]] == row["option"] for person in crowd) / n}
        | {key: row[key] for key in ("estimate", "se", "low", "high")}
        for row in findings(store, survey.id).rows
    ]
    say("The server never saw a true answer. Its estimates, beside the simulated truth:", "")
    emit(rows, form)
    if stay:
        say("", f"Answer it yourself:  {link}")
        say(f"See the dashboard:   {first_sign_in(store, base)}", "Press Ctrl+C to stop.")
