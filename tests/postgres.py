"""A throwaway PostgreSQL server on loopback."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support import free_port, program


class Postgres:
    def __init__(self):
        self.bin = Path(program("postgresql")).resolve().parent
        self.folder = Path(tempfile.mkdtemp(prefix="twocoin-postgres-"))
        self.port = free_port()
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "--username=twocoin", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()

    def _run(self, name, *arguments):
        command = [self.bin / name, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self._run("pg_ctl", "start", "--wait", "-o", options, "-l", self.folder / "log")

    def crash(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def remove(self):
        self.crash()
        shutil.rmtree(self.folder)

    def new_database(self):
        url, name = f"postgresql://twocoin@127.0.0.1:{self.port}", f"t{secrets.token_hex(6)}"
        with psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{url}/{name}"

    def from_dump(self, path):
        """A new database that holds what pg_dump wrote."""
        lines, for_psql = (
            path.read_text(encoding="utf-8").split("\n"),
            ("\\restrict", "\\unrestrict"),
        )
        with psycopg.connect(url := self.new_database()) as connection:
            connection.execute("\n".join(line for line in lines if not line.startswith(for_psql)))
        return url
