"""The warnings that `survey` and `serve` share."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from collector.cli.common import warn
from collector.store import NotFound, Store
from collector.store.frozen import STRANDED, strands

NOT_YET_ERASED = (
    "Erasing is not finished, because another program is using the database or its disk is full. "
    "A running collector finishes it as soon as it can, and so does `twocoin survey list`."
)


@contextmanager
def telling_of_lockouts(store: Store, id: str) -> Iterator[None]:
    """Warn if what is stored meanwhile shuts out the people who are answering the survey."""
    before = None
    with suppress(NotFound):
        before = store.surveys.get(id)
    yield
    if before and before.state != "draft" and strands(before.survey, store.surveys.get(id).survey):
        warn([f"Survey {id}: {STRANDED}"])
