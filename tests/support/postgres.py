"""A real PostgreSQL with pgvector, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

PASSWORD = "correct-horse-battery"
_BIN = (Path(__file__).parents[2] / ".tools" / "postgres").resolve() / "bin"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running_postgres():
    """The URL of a new server. The test is skipped where there is none to start."""
    psycopg = pytest.importorskip("psycopg")
    if not (_BIN / "initdb").exists():
        pytest.skip("run .ci/postgres to install PostgreSQL with pgvector")
    # It refuses to run as root, and no other user can enter pytest's own folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="rbot-postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [_BIN / program, "--pgdata", "data", *arguments]
            done = subprocess.run(command, cwd=folder, user=user, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr

        Path(folder, "password").write_text(PASSWORD)
        Path(folder, "password").chmod(0o644)
        login = ("--username=rbot", "--pwfile=password", "--auth=scram-sha-256")
        run("initdb", *login, "--no-sync", "--encoding=UTF8", "--locale=C")
        port = free_port()
        options = f"-p {port} -h 127.0.0.1 -k '' -F"
        run("pg_ctl", "start", "--wait", "--log=log", "--options", options)
        try:
            url = f"postgresql://rbot:{PASSWORD}@127.0.0.1:{port}/postgres"
            with psycopg.connect(url) as connection:
                connection.execute("CREATE EXTENSION vector")
            yield url
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
