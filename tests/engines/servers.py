"""Start a real PostgreSQL server on loopback."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

HOST, PASSWORD = "127.0.0.1", "s3cret-word"


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def wait_for(ready, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{what} did not start")
        time.sleep(0.1)


@contextmanager
def running(command, log, **settings):
    with open(log, "w") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=subprocess.STDOUT, **settings)
    try:
        yield process
    finally:
        process.send_signal(3)  # PostgreSQL's quickest stop is SIGQUIT.
        process.wait()


@contextmanager
def postgres(*settings):
    """Gives the URLs of a superuser, and of a role that may only read the tables of the schema `public`.

    The database sorts text as English does, and its zone is not UTC, so that tests show neither to matter.
    """
    initdb = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    assert initdb, "Install PostgreSQL 15 or later, with initdb on the PATH."
    tools, port = Path(initdb).resolve().parent, free_port()
    with tempfile.TemporaryDirectory() as folder:
        user = {"user": "nobody", "cwd": folder} if os.geteuid() == 0 else {}  # It refuses to run as root.
        if user:
            shutil.chown(folder, "nobody")
        data, english = Path(folder, "data"), ["--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        subprocess.run(
            [initdb, "-D", data, "-U", "admin", "-E", "UTF8", "-A", "trust", "-N", *english],
            check=True,
            stdout=subprocess.DEVNULL,
            **user,
        )
        (data / "pg_hba.conf").write_text(f"host all admin {HOST}/32 trust\nhost all reader {HOST}/32 password\n")
        options = [
            f"listen_addresses={HOST}",
            "unix_socket_directories=",
            "fsync=off",
            "timezone=Asia/Tokyo",
            *settings,
        ]
        command = [tools / "postgres", "-D", data, "-p", port, *(word for each in options for word in ("-c", each))]
        with running(command, Path(folder, "log"), **user):
            import psycopg

            ready = [tools / "pg_isready", "-q", "-h", HOST, "-p", str(port)]
            wait_for(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL")
            admin = f"postgresql://admin@{HOST}:{port}/postgres"
            with psycopg.connect(admin, autocommit=True) as db:
                db.execute(
                    f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'; REVOKE TEMP ON DATABASE postgres FROM PUBLIC;"
                    "ALTER ROLE reader SET default_transaction_read_only = on;"
                    "ALTER ROLE reader SET DateStyle = German;"
                    "ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO reader"
                )
            yield admin, f"postgresql://reader:{PASSWORD}@{HOST}:{port}/postgres"


def load(admin, name, rows):
    """An Arrow table into PostgreSQL."""
    import psycopg

    types = {"bool": "boolean", "int": "bigint", "double": "float8", "float": "real", "date": "date", "time6": "time"}
    types |= {"timestamp": "timestamp", "": "text"}
    columns = (
        f'"{field.name}" {next(sql for start, sql in types.items() if str(field.type).startswith(start))}'
        for field in rows.schema
    )
    with psycopg.connect(admin) as db:
        db.execute(f'DROP TABLE IF EXISTS "{name}" CASCADE; CREATE TABLE "{name}" ({", ".join(columns)})'.encode())
        with db.cursor().copy(f'COPY "{name}" FROM STDIN'.encode()) as copy:
            for row in zip(*(column.to_pylist() for column in rows.columns), strict=True):
                copy.write_row(row)
        db.execute(f'ANALYZE "{name}"'.encode())
