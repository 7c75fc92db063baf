"""The researcher's pages, rendered on the server from the same calls as the command line."""

# Importing these adds their routes.
from collector.web.dashboard import (  # noqa: F401
    budgets,
    builder,
    classroom,
    invitations,
    lab,
    models,
    results,
    settings,
    signing_in,
    surveys,
    viewers,
)
from collector.web.dashboard.frame import blueprint
from collector.web.researcher import downloads

downloads.register(blueprint)

__all__ = ["blueprint"]
