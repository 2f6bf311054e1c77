"""A throwaway PostgreSQL cluster on loopback, which asks for a password."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from urllib.parse import quote

from adbc_driver_postgresql import dbapi

PASSWORD = "op3n/s@s#me"
_numbers = count(1)


@dataclass(frozen=True)
class Server:
    port: int

    def url(self, database, user="postgres", password=PASSWORD):
        secret = f":{quote(password, safe='')}" if password else ""
        return f"postgresql://{user}{secret}@127.0.0.1:{self.port}/{database}"

    def database(self, *statements, **tables):
        """The URL of a new database, with these Arrow tables and then these statements run."""
        name = f"db{next(_numbers)}"
        execute(self.url("postgres"), f"CREATE DATABASE {name}")
        with dbapi.connect(self.url(name), autocommit=True) as connection:
            for table, rows in tables.items():
                with connection.cursor() as cursor:
                    cursor.adbc_ingest(table, rows)
        execute(self.url(name), *statements)
        return self.url(name)


def execute(url, *statements):
    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


def _programs():
    """Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found:
        raise RuntimeError("PostgreSQL's server is not installed. Try: apt install postgresql")
    return Path(found).resolve().parent


@contextmanager
def local_server():
    # The server refuses to run as root.
    programs, user = _programs(), "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)
        run(
            "initdb",
            "-NU",
            "postgres",
            "-E",
            "UTF8",
            "--no-locale",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
        )
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        run("pg_ctl", "-wl", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k ''", "start")
        try:
            yield Server(port)
        finally:
            run("pg_ctl", "-m", "immediate", "stop")
