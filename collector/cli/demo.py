"""`twocoin demo`."""

import os
import secrets
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from importlib.resources import files
from urllib.parse import urlsplit

import click

from client.errors import Refusal
from client.respondent import Respondent
from client.response import encode, new_response, response_bytes
from client.surveyfile.editing import put, rewritten
from client.surveyfile.reading import SurveyFile, parse_survey
from client.surveyfile.stored_coins import exact_source
from client.surveyfile.toml import parse
from collector.cli.common import db_option, emit, format_option, say
from collector.cli.options import sizes
from collector.cli.sources import find_files
from collector.findings import findings
from collector.intake.hosting import Hosting
from collector.intake.links import group_combinations, survey_link
from collector.store import Store
from collector.web import server
from estimator.output.result import Result
from estimator.planning.simulated_people import People, simulate_people

# These would keep simulated people out, or pay for them.
_REAL_ONLY = ("opens", "closes", "invite_only", "charge_to", "completion_code", "completion_url")
_DEVICES = 32


@click.command()
@click.argument("name", required=False, metavar="[SURVEY]")
@click.option(
    "--n",
    type=click.IntRange(2, 100_000),
    default=1000,
    show_default=True,
    help="How many simulated people answer each survey.",
)
@click.option(
    "--effect",
    "effects",
    multiple=True,
    metavar="TERM=SIZE",
    help="Add to the log odds of each protected yes: for a label, as in rank.junior=0.5; for each "
    "further wave, as in wave=-0.2; or at random by group, with an sd, as in village=1.",
)
@click.option("--keep", metavar="FILE", help="Keep the simulated responses in this new database.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@format_option
@db_option
def demo(
    name: str | None,
    n: int,
    effects: tuple[str, ...],
    keep: str | None,
    port: int,
    form: str,
    db: str,
) -> None:
    """Run an example survey, or rehearse your own, with simulated respondents.

    SURVEY is a file, or a survey, series or experiment in --db, which is left as it is. People
    answer a copy on a throwaway database, through the real coins and real HTTP. At a terminal
    the server then keeps running, for you to answer in a browser.
    """
    if keep and ("://" in keep or os.path.lexists(keep)):
        raise Refusal("Simulated responses never join real ones. Give --keep a new file's name.")
    surveys = list(map(_simulated, find_files(name, db))) if name else [_example()]
    people = simulate_people(surveys, n, sizes(effects, "--effect", "term"))
    stay = sys.stdin.isatty() and sys.stdout.isatty() and not keep

    def show(base: str) -> None:
        for file, crowd in zip(surveys, people, strict=True):
            say(f"{n:,} simulated people are flipping their coins for {file.survey.id}...")
            _answer(file.survey.id, crowd, base, folder)
            if not stay:
                store.surveys.close(file.survey.id)
        if keep:
            say(f"Kept the simulated responses in {keep}. To analyse them, give --db {keep}.")
        elif name:
            emit(findings(store, name if surveys[1:] else surveys[0].survey.id).rows, form)
        else:
            _print_beside_truth(findings(store, surveys[0].survey.id), people[0], form)
        if stay:
            link = survey_link(
                base, surveys[-1].survey.id, group_combinations(surveys[-1].survey)[0]
            )
            say("", f"Answer it yourself:  {link}")
            sign_in = server.first_sign_in(store, base)
            say(f"See the dashboard:   {sign_in}", "Press Ctrl+C to stop.")

    address, port = server.claim("127.0.0.1", port)
    with tempfile.TemporaryDirectory(prefix="twocoin-demo-", ignore_cleanup_errors=True) as folder:
        path = keep or os.path.join(folder, "demo.db")
        with Store(path, create=True) as store:
            for file in surveys:
                store.surveys.save(file)
            _serve(path, address, port, show, stay)


def _example() -> SurveyFile:
    # A new id each time, because a browser remembers which surveys it has answered.
    source = files(__package__).joinpath("demo.toml").read_text("utf-8")
    return parse_survey(f'id = "demo-{secrets.token_hex(3)}"\n{source}')


def _simulated(file: SurveyFile) -> SurveyFile:
    """On the same coins, and with a title that says what it is in every page and report."""
    source = exact_source(file)
    data, title = parse(source), file.survey.title
    for key in _REAL_ONLY:
        put(data, key, None)
    if isinstance(title, str):
        data["title"] = f"Simulated: {title}"
    else:
        data["title"] = {language: f"Simulated: {text}" for language, text in title.items()}
    return parse_survey(rewritten(source, data))


def _serve(db: str, address: str, port: int, show: Callable[[str], None], stay: bool) -> None:
    """Calls `show` with the address of a collector, which then stops unless it is to `stay`."""
    shown = list[Future[None]]()

    def stop_unless_wanted(stop: server.Stop, showing: Future[None]) -> None:
        if showing.exception() or not stay:
            stop()

    with ThreadPoolExecutor(1) as executor:

        def start(stop: server.Stop) -> None:
            shown.append(executor.submit(show, f"http://{address}:{port}"))
            shown[0].add_done_callback(partial(stop_unless_wanted, stop))

        signalled = server.run(db, address, port, Hosting(rate_limit=0), start, drain_seconds=1)
    for showing in shown:
        if signalled and showing.exception():  # The crowd lost its server.
            raise click.Abort
        showing.result()


def _answer(id: str, crowd: People, base: str, folder: str) -> None:
    """The coins are those of the served definition, and are flipped for everyone at once."""
    groups = crowd.survey.groups
    first = {name: labels[0] for name, labels in groups.items()}
    survey = Respondent(survey_link(base, id, first), memory=folder).survey
    marks, length = survey.randomize(survey.resolve(crowd.answers)), response_bytes(survey)

    def send(start: int) -> None:
        with closing(HTTPConnection(urlsplit(base).netloc, timeout=60)) as connection:
            for person in range(start, len(marks), _DEVICES):
                labels = {name: groups[name][codes[person]] for name, codes in crowd.labels.items()}
                body = encode(new_response(survey, survey.write(marks[person]), labels), length)
                connection.request("POST", f"/api/v1/surveys/{id}/reports", body)
                reply = connection.getresponse()
                if (text := reply.read()) and reply.status != 201:
                    raise Refusal(f"A simulated response was refused: {text.decode()}")

    with ThreadPoolExecutor(_DEVICES) as devices:
        list(devices.map(send, range(_DEVICES)))


def _print_beside_truth(found: Result, crowd: People, form: str) -> None:
    rows, people = [], crowd.each()
    for row in found.rows:
        truth = sum(person.answers[row["question"]] == row["option"] for person in people)
        rows.append(
            {key: row[key] for key in ("question", "option", "n")}
            | {"truth": truth / len(people)}
            | {key: row[key] for key in ("estimate", "se", "low", "high")}
        )
    say("The server never saw a true answer. Its estimates, beside the simulated truth:", "")
    emit(rows, form)
