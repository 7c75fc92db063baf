"""The options and warnings that `survey` and `serve` share."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from collector.cli.common import warn
from collector.store import NotFound, Store
from collector.store.edit_rules import PENDING_LOST, invalidates_pending

NOT_YET_ERASED = (
    "Erasing is not finished, because another program is using the database or its disk is full. "
    "A running collector finishes it as soon as it can, and so does `twocoin survey list`."
)

reword_option = click.option(
    "--reword",
    is_flag=True,
    help="Confirm new wording of questions that people have answered. Results then say so.",
)


@contextmanager
def warn_if_invalidated(store: Store, id: str) -> Iterator[None]:
    """Warn if the edit made in this block invalidates responses that are not yet sent."""
    before = None
    with suppress(NotFound):
        before = store.surveys.get(id)
    yield
    if (
        before
        and before.state != "draft"
        and invalidates_pending(before.survey, store.surveys.get(id).survey)
    ):
        warn([f"Survey {id}: {PENDING_LOST}"])
