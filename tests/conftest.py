import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.postgres import Postgres
from tests.support import Server, posix_only

# No test may order a certificate from a real authority.
os.environ["TWOCOIN_ACME_DIRECTORY"] = "https://127.0.0.1:1/directory"

collect_ignore_glob = ["*/make*.py"]  # These run on the code of a release.

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The folder of published data sets, which their licence keeps out of this repository."""
    folder = os.environ.get("TWOCOIN_REFERENCE_DATA")
    if not folder:
        pytest.skip("TWOCOIN_REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture
def serve(tmp_path):
    """Starts real `twocoin serve` processes, given the text of their survey files."""
    servers = []

    def start(*sources, **options):
        posix_only("stops a server by signals")
        servers.append(Server(tmp_path, *sources, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture(scope="session")
def postgres():
    posix_only("starts PostgreSQL")
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(params=["sqlite", "postgres"])
def any_db(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database()
    return str(tmp_path / "twocoin.db")
