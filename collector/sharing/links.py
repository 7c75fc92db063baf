"""Sign-in links for viewers."""

import secrets
from collections.abc import Sequence
from urllib.parse import urlencode

from collector.sharing.results import SharedResults
from collector.store import Store
from collector.store.tokens import Access, Label
from estimator.output.rows import Row


def sign_in_links(
    store: Store,
    shared: SharedResults,
    base_url: str,
    labels: Sequence[Label | None],
    seed: str = "",
) -> list[Row]:
    """A new viewer's token for each label, as a link. None stands for every label.

    A repeated `seed` gives the same links.
    """
    wanted = []
    for label in labels:
        name = " ".join(shared.name(label)[:200].split()) if label else "All results"
        wanted.append((name, Access("viewer", shared.survey.id, label)))
    tokens = store.tokens.create_once(seed or secrets.token_hex(32), wanted)
    start = f"{base_url.rstrip('/')}/dashboard/sign-in?"
    return [
        {"for": name, "link": start + urlencode({"viewer": token}), "access": access.in_words}
        for (name, access), token in zip(wanted, tokens, strict=True)
    ]
