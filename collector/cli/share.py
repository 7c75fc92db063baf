"""`twocoin share`, and the files of `twocoin report --each`: finished results for viewers."""

import re
import sys
from pathlib import Path

import click

from client.errors import Refusal
from collector.cli.common import db_option, emit, format_option, say, warn, write_output
from collector.sharing import results as sharing
from collector.sharing.links import sign_in_links
from collector.sharing.page import SharedPage, shared_waves
from collector.store import Store


@click.command()
@click.argument("id")
@click.option("--by", metavar="NAME", help="The one group or direct question to split them by.")
@click.option("--unweighted", is_flag=True, help="Leave out the survey's sampling plan.")
@click.option(
    "--links",
    "base_url",
    metavar="URL",
    help="Also print a new sign-in link for each label, to the collector at this address.",
)
@click.option("--withdraw", is_flag=True, help="Hide the shared results until you share again.")
@format_option
@db_option
def share(
    id: str,
    by: str | None,
    unweighted: bool,
    base_url: str | None,
    withdraw: bool,
    form: str,
    db: str,
) -> None:
    """Store the finished results of the closed survey ID, for viewers to read.

    A survey is shared once, and the stored results never change. At a terminal it asks first.

    \b
    twocoin share climate --by team --links https://surveys.example.org
    """
    if withdraw and (by or unweighted or base_url):
        raise Refusal("--withdraw takes no other option.")
    with Store(db) as store:
        if withdraw:
            sharing.withdraw(store, id)
            say(f"The results of {id} are withdrawn. Sharing again shows the same ones.")
            return
        stored = store.surveys.get(id)
        before = sharing.stored_results(store, stored)
        if sys.stdin.isatty() and not before:
            sharing.check_closed(stored)
            say(SharedPage(sharing.preview(store, stored, by=by, unweighted=unweighted)).summary)
            question = "Share these results? They cannot be changed or split another way later."
            click.confirm(question, abort=True, err=True)
        shared = sharing.share(store, id, by=by, unweighted=unweighted)
        since = f", as they were stored on {shared.day}" if before else ""
        say(f"The results of {id} are shared{since}. {SharedPage(shared).summary}")
        if base_url:
            emit(sign_in_links(store, shared, base_url, [*shared.labels, None]), form)


def write_each(db: str, id: str, by: str, folder: Path, *, unweighted: bool) -> None:
    """A page for each label, beside the whole sample."""
    with Store(db) as store:
        stored = store.surveys.get(id)
        shared = sharing.preview(store, stored, by=by, unweighted=unweighted)
        waves, before = shared_waves(store, stored, shared), sharing.stored_results(store, stored)
    folder.mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()
    for label in shared.labels:
        name = re.sub(r"[^\w.-]+", "-", f"{by:.20}-{shared.name(label):.40}").rstrip(".-")
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        page = SharedPage(shared, by, label, waves).document()
        write_output(str(folder / f"{name}.html"), [page], [".html"], source=db)
    say(f"Wrote {len(taken):,} pages to {folder}. {SharedPage(shared).summary}")
    if before != shared and (before or stored.status != "closed"):
        warn(
            [
                "Hand out only one version of a survey's results: two can be subtracted to single "
                f"people out. {'Other results were shared' if before else 'This survey is open'}."
            ]
        )
